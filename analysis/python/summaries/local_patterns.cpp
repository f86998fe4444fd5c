#include "analysis/python/summaries/local_patterns.h"

#include "analysis/python/words.h"

namespace torchleak {
namespace {

using ir::Op;

const ir::Region& region_of(const ir::Function& function, const ir::Instruction& instruction) {
  const auto index = static_cast<uint32_t>(&instruction - function.instructions.data());
  const ir::Block& block = *std::ranges::upper_bound(function.blocks, index, {}, &ir::Block::end_instruction);
  return function.regions[block.region.index()];
}

bool contains(const ir::Function& function, const ir::Region& region, const ir::Instruction& instruction) {
  const auto all = function.instructions_of(region);
  return &instruction >= all.data() && &instruction < std::to_address(all.end());
}

// The variable itself, or the first term of a sum.
ir::Register counter_in(const ir::Function& function, ir::Register value) {
  const ir::Instruction* sum = function.definition_of(value);
  const bool is_sum =
      sum != nullptr && sum->op == Op::Arithmetic && sum->as<ir::Operator>() == ir::Operator::Sum;
  return is_sum ? function.operands_of(*sum)[0].value : value;
}

// The assignment that starts the counter at zero, if all others lie in the arm that does not add.
const ir::Instruction* only_start_of(const ir::Function& function, ir::Register counter,
                                     const ir::Region& arm) {
  const ir::Instruction* start = nullptr;
  for (const ir::Instruction& it : function.instructions) {
    if (it.result != counter || contains(function, function.regions[arm.partner.index()], it)) continue;
    const ir::Instruction* value =
        it.operand_count == 1 ? function.definition_of(function.operands_of(it)[0].value) : nullptr;
    if (start != nullptr || value == nullptr || value->op != Op::Constant || value->name != words::kZero)
      return nullptr;
    start = &it;
  }
  const auto is_it = [&](const ir::Parameter& given) { return given.binding.result == counter; };
  return std::ranges::none_of(function.parameters, is_it) ? start : nullptr;
}

std::optional<StuckCounter> counter_guarding(const ir::Function& function, const ir::Region& arm) {
  if (arm.kind != ir::RegionKind::Arm || !arm.partner || !arm.parent ||
      function.regions[arm.partner.index()].first_block < arm.first_block)
    return std::nullopt;
  const uint32_t first = function.blocks[arm.first_block.index()].first_instruction;
  const ir::Instruction* test = first >= 2 ? &function.instructions[first - 2] : nullptr;
  if (test == nullptr || test->op != Op::Compare || test->range != arm.range || test->operand_count != 2 ||
      test->as<ir::Comparison>() < ir::Comparison::Less)
    return std::nullopt;
  const size_t smaller = test->as<ir::Comparison>() == ir::Comparison::Less ? 0 : 1;
  const ir::Register counter = counter_in(function, function.operands_of(*test)[smaller].value);
  const ir::Instruction* start = counter.is_variable() ? only_start_of(function, counter, arm) : nullptr;
  if (start == nullptr) return std::nullopt;
  for (ir::RegionId outer = arm.parent; outer; outer = function.regions[outer.index()].parent) {
    const ir::Region& loop = function.regions[outer.index()];
    if (loop.kind == ir::RegionKind::Loop && !contains(function, loop, *start))
      return StuckCounter{
          .name = function.variables[counter.index], .start = start->range, .test = arm.range};
  }
  return std::nullopt;
}

}  // namespace

bool unbinds(const ir::Function& function, const ir::Instruction& store) {
  const bool is_of_name = (store.op == Op::Assign && store.result.is_variable() && !store.name.empty()) ||
                          store.op == Op::StoreCell || store.op == Op::StoreGlobal;
  if (!is_of_name && store.op != Op::StoreField) return false;
  if (store.operand_count == (is_of_name ? 0 : 1)) return true;
  const ir::Instruction* value = function.definition_of(function.operands_of(store).back().value);
  return value != nullptr && value->op == Op::Constant && value->as<ir::Literal>() == ir::Literal::None;
}

bool may_go_unread(const ir::Function& function, ir::Register collection) {
  bool is_taken = false;
  for (const ir::Instruction& it : function.instructions) {
    if (it.result == collection && it.operand_count == 0) return true;
    const auto operands = function.operands_of(it);
    for (size_t position = 0; position < operands.size(); ++position) {
      if (operands[position].value != collection) continue;
      const bool is_subject = position == 0 && (it.op == Op::CallMethod || it.op == Op::LoadItem);
      is_taken |= !is_subject && !(it.op == Op::Call && operands.size() == 2);
    }
  }
  return !is_taken;
}

std::optional<StuckCounter> stuck_counter(const ir::Function& function, const ir::Instruction& addition) {
  for (const ir::Region* region = &region_of(function, addition); region->parent;
       region = &function.regions[region->parent.index()]) {
    if (std::optional<StuckCounter> counter = counter_guarding(function, *region)) return counter;
  }
  return std::nullopt;
}

}  // namespace torchleak
