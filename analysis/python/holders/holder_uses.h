// What the project does with one object, found from a place that holds it.
//
// The object is followed through aliases, arguments, results, closures and the containers around it. The
// order of statements is ignored.
#pragma once

#include "analysis/python/holders/slots.h"

namespace torchleak {

enum class UseKind : uint8_t {
  Adds,         // an entry; or to a tensor's graph, in place
  AddsAll,      // the entries of another container
  Accumulates,  // replaces it by a value that is computed from it
  Sets,         // replaces it by any other value
  Removes,      // some entries, or all
  Tests,        // whether it is empty
  Counts,
  LooksUp,    // one entry, by its key
  ReadsTail,  // only the last entries
  Reads,
  Escapes,  // to code that is not in sight, and may change it
};

struct HolderUse {
  UseKind kind = UseKind::Reads;
  Site site;
  // Otherwise it may be a use of another object.
  bool is_sure = true;
  // The instruction may serve other objects too, as a method or a helper does.
  bool is_shared = false;
  // For `ReadsTail`, how many.
  uint32_t count = 0;
};

struct HolderUses {
  std::vector<HolderUse> uses;
  // Something that is computed from it may be backpropagated.
  bool feeds_gradients = false;
  // Otherwise there may be more uses, in code that was not searched.
  bool is_complete = true;

  std::vector<HolderUse> with(std::initializer_list<UseKind> kinds) const;
};

struct Subscript {
  // Empty for any.
  Symbol key;
  // A loop over the container gets its keys, not what they lead to.
  bool is_of_dict = false;
};

struct HolderPath {
  NamedSlot slot;
  // From the slot's value to the object.
  std::vector<Subscript> keys;
  bool is_container = true;
  // If the entries are records: the fields or keys through which gradients could flow.
  std::vector<Symbol> graph_parts;
};

HolderUses uses_of_holder(Index& index, const HolderPath& path);

}  // namespace torchleak
