// Records what a program does to give memory back: unbinding names, moving to the host, emptying caches.
#pragma once

#include "analysis/python/semantics/part.h"

namespace torchleak {

class Releases : public SemanticsPart {
 public:
  using SemanticsPart::SemanticsPart;

  // Before the instruction at hand binds a name to `fresh`, which is empty for a deletion.
  void note_binding(const Value& before, const Value& fresh, ObjectId owner = {});
  void note_store(const Value& owners, EdgeKind kind, Symbol name, const Value& fresh);
  // A call of `to`, `cuda` or the like.
  void note_move(const LibraryCall& call, ObjectId subject);
  Value empty_cache();

  // Runs the other methods that use a field which `method` clears, since they may leave its value in others.
  void set_up_holders(const Code& method, ObjectId instance);
};

}  // namespace torchleak
