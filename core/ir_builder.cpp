#include "core/ir_builder.h"

#include <utility>

namespace torchleak::ir {

Builder::Builder() { open_region(RegionKind::Body, {}, new_label()); }

Register Builder::add_variable(Symbol name) {
  function_.variables.push_back(name);
  return {.kind = Register::Kind::Variable, .index = static_cast<uint32_t>(function_.variables.size() - 1)};
}

Register Builder::compute(Instruction instruction, std::span<const Operand> operands) {
  instruction.result = {.kind = Register::Kind::Temporary,
                        .index = static_cast<uint32_t>(function_.temporaries.size())};
  function_.temporaries.push_back(static_cast<uint32_t>(function_.instructions.size()));
  emit(instruction, operands);
  return instruction.result;
}

void Builder::emit(Instruction instruction, std::span<const Operand> operands) {
  ensure_open_block();
  instruction.first_operand = static_cast<uint32_t>(function_.operands.size());
  instruction.operand_count = static_cast<uint32_t>(operands.size());
  function_.operands.insert(function_.operands.end(), operands.begin(), operands.end());
  function_.instructions.push_back(instruction);
}

Label Builder::new_label() {
  labels_.emplace_back();
  return Label(labels_.size() - 1);
}

void Builder::start(Label label) {
  if (block_is_open_) end_block(label, {});
  labels_[label.index()] = BlockId(function_.blocks.size());
  function_.blocks.push_back({.first_instruction = static_cast<uint32_t>(function_.instructions.size()),
                              .region = region_,
                              .handler = BlockId(handler_.index())});
  block_is_open_ = true;
}

void Builder::jump(Label target) {
  if (block_is_open_) end_block(target, {});
}

void Builder::branch(std::span<const Operand> condition, Range range, Label if_true, Label if_false,
                     Test test) {
  emit({.op = Op::Branch, .detail = static_cast<uint8_t>(test), .range = range}, condition);
  end_block(if_true, if_false);
}

void Builder::leave(Op op, Range range, std::span<const Operand> operands) {
  emit({.op = op, .range = range}, operands);
  end_block({}, {});
}

RegionId Builder::open_region(RegionKind kind, Range range, Label first) {
  function_.regions.push_back(
      {.kind = kind, .parent = region_, .first_block = BlockId(function_.blocks.size()), .range = range});
  region_ = RegionId(function_.regions.size() - 1);
  start(first);
  return region_;
}

void Builder::close_region(Label next) {
  jump(next);
  Region& region = function_.regions[region_.index()];
  region.end_block = BlockId(function_.blocks.size());
  region_ = region.parent;
}

void Builder::pair_regions(RegionId first, RegionId second) {
  function_.regions[first.index()].partner = second;
  function_.regions[second.index()].partner = first;
}

void Builder::set_loop_exit(RegionId loop, Label exit) {
  function_.regions[loop.index()].exit = BlockId(exit.index());
}

Label Builder::set_handler(Label handler) { return std::exchange(handler_, handler); }

Function Builder::finish() {
  if (block_is_open_) leave(Op::Return, {function_.range.end, function_.range.end}, {});
  close_region({});
  const auto resolve = [this](BlockId& target) {
    if (target) target = labels_[target.index()];
  };
  for (Block& block : function_.blocks) {
    resolve(block.next);
    resolve(block.alternative);
    resolve(block.handler);
  }
  for (Region& region : function_.regions) resolve(region.exit);
  function_.instructions.shrink_to_fit();
  function_.operands.shrink_to_fit();
  function_.blocks.shrink_to_fit();
  function_.regions.shrink_to_fit();
  function_.statements.shrink_to_fit();
  function_.temporaries.shrink_to_fit();
  function_.parameters.shrink_to_fit();
  return std::move(function_);
}

void Builder::ensure_open_block() {
  if (!block_is_open_) start(new_label());
}

void Builder::end_block(Label next, Label alternative) {
  Block& block = function_.blocks.back();
  block.end_instruction = static_cast<uint32_t>(function_.instructions.size());
  block.next = BlockId(next.index());
  block.alternative = BlockId(alternative.index());
  block_is_open_ = false;
}

}  // namespace torchleak::ir
