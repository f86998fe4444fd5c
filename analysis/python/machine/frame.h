// The state of one call that is being interpreted.
#pragma once

#include <optional>

#include "analysis/python/machine/value.h"

namespace torchleak {

struct Argument {
  Value value;
  Symbol keyword;
};

struct Arguments {
  std::vector<Argument> list;
  // There may be more, of which nothing is known.
  bool is_open = false;
  // Positional arguments from this one on were spread from a list whose order is not known.
  size_t sure_positions = SIZE_MAX / 2;

  static Arguments of(std::initializer_list<Value> values);
  static Arguments unseen() { return {.is_open = true}; }

  // Empty if it was not given.
  Value at(size_t position, Symbol keyword = {}) const;
  Value named(Symbol keyword) const { return at(SIZE_MAX, keyword); }
  size_t positional_count() const;
  Arguments after(size_t position) const;
  Arguments behind(const Value& first) const;
};

// What differs between the paths through a function.
struct FlowState {
  std::vector<Value> variables;
  bool gradients = true;
};

// What a test has shown about a variable, for the branch that follows.
struct Refinement {
  ir::Register test;
  ir::Register variable;
  Value if_true;
  Value if_false;
};

struct Frame {
  const Code* code = nullptr;
  ObjectId object;
  // The function being run, or the class whose body this is.
  ObjectId owner;
  ObjectId first_argument;
  std::vector<Value> temporaries;
  std::vector<ObjectId> cells;
  std::vector<Value> variables;
  // The operands of the instruction at hand. It is kept here to be allocated once.
  std::vector<Value> inputs;
  // For each block, the joined state of the paths that have reached it and not yet gone on.
  std::vector<std::optional<FlowState>> pending;
  // The same, for the blocks that follow a `yield` of a context manager.
  std::vector<std::pair<ir::BlockId, FlowState>> suspended;
  // For each region, its latest scope.
  std::vector<ScopeId> scopes;
  Refinement refinement;
  Value result;
  const ir::Instruction* last_return = nullptr;
  // A generator's elements.
  ObjectId yielded;
  std::optional<bool> gradients_on_exit;
  bool suspends = false;
};

}  // namespace torchleak
