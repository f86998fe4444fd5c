// How globals and members are used, which needs no paths.
#include <algorithm>

#include "analysis/native/survey.h"

namespace torchleak::native {
namespace {

using ir::Op;

bool has_effect(const Program& program, const ir::Instruction& call, Effect effect) {
  const Api* api = program.callee_of(call).api;
  return call.op == Op::CallMethod && api != nullptr && api->effect == effect;
}

const ir::Instruction* table_behind(const ir::Function& function, const ir::Operand& operand) {
  const ir::Instruction* load = function.definition_of(operand.value);
  return load != nullptr && load->op == Op::LoadGlobal && load->as<ir::Holds>() == ir::Holds::Tensors
             ? load
             : nullptr;
}

// Whether this use of a table, as the operand at `index`, cannot remove an entry.
bool only_reads_or_adds(const Program& program, const ir::Function& function, const ir::Instruction& user,
                        size_t index) {
  const auto operands = function.operands_of(user);
  const bool initializes = user.op == Op::Store && operands[0].range == user.range;
  if (user.op == Op::Store) return index == 1 || initializes;
  if (user.op != Op::CallMethod) return user.op == Op::LoadItem;
  return index == 0 &&
         std::ranges::any_of(std::array{Effect::Append, Effect::Insert, Effect::Measure, Effect::Element},
                             [&](Effect effect) { return has_effect(program, user, effect); });
}

// The table whose size an operand is.
const ir::Instruction* measured_table(const Program& program, const ir::Function& function,
                                      const ir::Operand& operand) {
  const ir::Instruction* call = function.definition_of(operand.value);
  return call != nullptr && has_effect(program, *call, Effect::Measure)
             ? table_behind(function, function.operands_of(*call)[0])
             : nullptr;
}

}  // namespace

std::vector<Site> find_growing_tables(const Program& program) {
  std::vector<std::pair<Symbol, Site>> additions;
  std::unordered_set<Symbol> bounded;
  for (const Code& code : program.codes()) {
    const ir::Function& function = *code.function;
    bounded.insert(function.lost_names.begin(), function.lost_names.end());
    const size_t earlier_additions = additions.size();
    std::vector<Symbol> tested;
    for (const ir::Instruction& user : function.instructions) {
      const auto operands = function.operands_of(user);
      for (size_t index = 0; index < operands.size(); ++index) {
        const bool is_test = user.op == Op::Compare || user.op == Op::Not || user.op == Op::Branch;
        if (const ir::Instruction* table =
                is_test ? measured_table(program, function, operands[index]) : nullptr)
          tested.push_back(table->name);
        const ir::Instruction* table = table_behind(function, operands[index]);
        if (table == nullptr) continue;
        if (!only_reads_or_adds(program, function, user, index)) bounded.insert(last_part(table->name));
        // Inserting does not count: a map stops growing when its keys repeat.
        if (index == 0 && has_effect(program, user, Effect::Append))
          additions.emplace_back(table->name, Site{&code, &user});
      }
    }
    // A test of its size before an addition is a bound, or a once-only guard.
    for (const auto& [name, site] : std::span(additions).subspan(earlier_additions)) {
      if (std::ranges::count(tested, name) > 0) bounded.insert(last_part(name));
    }
  }
  std::vector<Site> growing;
  for (const auto& [name, site] : additions) {
    if (!bounded.contains(last_part(name))) growing.push_back(site);
  }
  return growing;
}

bool grows_on_demand(const ir::Function& function) {
  const auto name_of = [&](const ir::Operand& operand) {
    const ir::Instruction* load = function.definition_of(operand.value);
    return load != nullptr && (load->op == Op::LoadField || load->op == Op::LoadGlobal) ? load->name
                                                                                        : Symbol();
  };
  std::vector<Symbol> compared;
  for (const ir::Instruction& instruction : function.instructions) {
    const auto operands = function.operands_of(instruction);
    if (instruction.op == Op::Compare && instruction.as<ir::Comparison>() == ir::Comparison::Less)
      std::ranges::transform(operands, std::back_inserter(compared), name_of);
    if (instruction.op == Op::Store && !name_of(operands[0]).empty() &&
        std::ranges::count(compared, name_of(operands[0])) > 0)
      return true;
  }
  return false;
}

}  // namespace torchleak::native
