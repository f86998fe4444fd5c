// A place that has a name, and the instructions of the project that load and bind it.
#pragma once

#include "analysis/python/holders/origins.h"

namespace torchleak {

struct NamedSlot {
  enum class Kind : uint8_t { Variable, Field, Result };

  Kind kind = Kind::Variable;
  // The function that has the variable or gives the result; for a global, the top level.
  const Code* code = nullptr;
  Symbol name;
  // For a field: its object's class and ancestors, as far as they are known.
  std::vector<const Code*> classes;
  bool is_on_class = false;
  // The name under which that object was seen.
  Symbol owner_name;

  bool operator==(const NamedSlot&) const = default;
};

// A register of a function.
struct Held {
  const Code* code = nullptr;
  ir::Register value;
  // Otherwise only the name of a field or a method fits.
  bool is_sure = true;
};

struct SlotBinding {
  Site site;
  bool is_sure = true;
};

struct SlotAccesses {
  std::vector<Held> loads;
  std::vector<SlotBinding> bindings;
};

SlotAccesses accesses_of(Index& index, const NamedSlot& slot);
// The variable or field that the instruction loads or binds, or the result that it gets.
std::optional<NamedSlot> slot_at(Index& index, const Site& site);
// The same for the instruction that gives the value.
std::optional<NamedSlot> slot_of(Index& index, const Code& code, ir::Register value);
// A captured variable belongs to the function that defines it.
std::optional<NamedSlot> variable_named(const Code& function, Symbol name);

}  // namespace torchleak
