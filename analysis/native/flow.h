// Where resources may go within one function, whatever the path.
//
// Values that may be, hold or point into each other form one group, as in Steensgaard's analysis. Each member
// of `this` and each global starts in a group of its own.
#pragma once

#include <bitset>

#include "analysis/code.h"
#include "analysis/native/models.h"

namespace torchleak::native {

class Program;

// By position; a method's object is the first. Later ones are not followed.
using Parameters = std::bitset<64>;

// What a function does for its caller.
struct Summary {
  // Any that it acquires; if it hands one out, that one.
  const Api* acquired = nullptr;
  bool returns_it = false;
  Parameters filled;
  // It also keeps that one in a member or a global.
  bool records_it = false;
  Parameters released;
  Parameters returned;

  bool operator==(const Summary&) const = default;
};

class Flow {
 public:
  struct Group {
    const Api* acquired = nullptr;
    bool is_released = false;
    bool is_status = false;
    bool is_returned = false;
    bool is_stored = false;
    Parameters parameters;
  };

  Flow(const Code& code, const Program& program);

  // Two values are in one group if this gives the same object.
  const Group& group_of(ir::Register value) const { return groups_[root_of(node_of(value))]; }
  Summary summary() const;

 private:
  uint32_t node_of(ir::Register value) const;
  uint32_t node_named(Symbol name, bool is_member);
  uint32_t root_of(uint32_t node) const;
  Group& group(ir::Register value) { return groups_[root_of(node_of(value))]; }
  void merge(uint32_t first, uint32_t second);
  void merge(ir::Register first, ir::Register second) { merge(node_of(first), node_of(second)); }
  void follow(const ir::Instruction& instruction);
  void follow_library(const ir::Instruction& call, const Api& api);
  void follow_code(const ir::Instruction& call, const Code& callee);

  const Code& code_;
  const ir::Function& function_;
  const Program& program_;
  // Variables, temporaries, one for no value, and then the named ones.
  std::vector<uint32_t> parents_;
  std::vector<Group> groups_;
  std::unordered_map<Symbol, uint32_t> named_;
  // Values that are used as keys, each with its container.
  std::vector<std::pair<ir::Register, ir::Register>> keys_;
};

// Pointers and references through which it can hand something out. A method's object is not among them.
Parameters fillable_parameters(const ir::Function& function);
bool has_this(const ir::Function& function);
// The operand is a method's own object, or points to it.
bool is_this(const ir::Function& function, const ir::Operand& operand);
// The variable, member or global that an operand is, points to or is an element of. Empty if none.
Symbol name_behind(const ir::Function& function, const ir::Operand& operand);
// The instruction that uses a result first; null if none does.
const ir::Instruction* first_user_of(const ir::Function& function, const ir::Instruction& instruction);

}  // namespace torchleak::native
