// Assembles one IR function in source order, for any front end.
#pragma once

#include "core/ir.h"

namespace torchleak::ir {

// A block that may not have been started yet.
using Label = Id<struct LabelTag>;

class Builder {
 public:
  Builder();

  Function& function() { return function_; }
  Register add_variable(Symbol name = {});

  // Appends an instruction, and returns the new temporary that holds its result.
  Register compute(Instruction instruction, std::span<const Operand> operands);
  Register compute(const Instruction& instruction, std::initializer_list<Operand> operands = {}) {
    return compute(instruction, std::span(operands.begin(), operands.size()));
  }
  void emit(Instruction instruction, std::span<const Operand> operands);
  void emit(const Instruction& instruction, std::initializer_list<Operand> operands = {}) {
    emit(instruction, std::span(operands.begin(), operands.size()));
  }

  Label new_label();
  // Starts the block of `label`. An unfinished block falls through to it.
  void start(Label label);
  // Each of these ends the current block. Code that follows before a `start` is unreachable.
  void jump(Label target);
  void branch(std::span<const Operand> condition, Range range, Label if_true, Label if_false,
              Test test = Test::Other);
  void leave(Op op, Range range, std::span<const Operand> operands);

  // Starts a region with the block of `first`.
  RegionId open_region(RegionKind kind, Range range, Label first);
  // Ends the innermost region, whose unfinished block goes on to `next`.
  void close_region(Label next);
  void pair_regions(RegionId first, RegionId second);
  void set_loop_exit(RegionId loop, Label exit);

  // Blocks started from now on send their exceptions to `handler`. Returns the one before.
  Label set_handler(Label handler);

  Function finish();

 private:
  void ensure_open_block();
  void end_block(Label next, Label alternative);

  Function function_;
  // Until `finish`, successors hold label numbers.
  std::vector<BlockId> labels_;
  RegionId region_;
  Label handler_;
  bool block_is_open_ = false;
};

}  // namespace torchleak::ir
