// Follows a function's control-flow graph. A loop runs at most twice: what the first pass leaves behind after
// the second is what grows.
#pragma once

#include <functional>

#include "analysis/python/machine/machine.h"

namespace torchleak {

// What the control flow needs to know of the language.
class Language {
 public:
  virtual Value evaluate(const ir::Instruction& instruction, Inputs inputs) = 0;
  virtual void assign(const ir::Instruction& instruction, const Value& value) = 0;
  // Whether an instruction of the running top level is left until its result is needed.
  virtual bool defers(const ir::Instruction& instruction) = 0;
  virtual std::optional<bool> truth(const Value& value) const = 0;
  virtual Value element(const Value& iterables, uint8_t turn) = 0;

 protected:
  ~Language() = default;
};

class ControlFlow {
 public:
  ControlFlow(Run& run, Machine& machine, Language& language)
      : run_(run), heap_(run.heap), timeline_(run.timeline), vm_(machine), language_(language) {}

  void run_frame(Frame& frame);
  // `pass` returns whether the loop goes on.
  void run_passes(Scope loop, const std::function<bool()>& pass);
  void flow_to(ir::BlockId target, FlowState state);

 private:
  void run_blocks(uint32_t first, uint32_t end, ir::RegionId within);
  void run_loop(ir::RegionId id);
  void run_block(const ir::Block& block);
  void read_operands(const ir::Instruction& instruction);
  void end_block(const ir::Block& block, const ir::Instruction* last, Inputs inputs);
  void branch(const ir::Block& block, const ir::Instruction& instruction, Inputs inputs);
  void yield(const ir::Block& block, Inputs inputs);
  void leave(const Value& result);
  ScopeId scope_of(ir::RegionId id);

  Run& run_;
  Heap& heap_;
  Timeline& timeline_;
  Machine& vm_;
  Language& language_;
};

}  // namespace torchleak
