// Registering hooks, and firing them when their module or gradient comes by.
#pragma once

#include "analysis/python/semantics/part.h"

namespace torchleak {

class Hooks : SemanticsPart {
 public:
  using SemanticsPart::SemanticsPart;

  Value register_hook(const LibraryCall& call);
  Value remove_hook(const LibraryCall& call);
  bool applies_to(const Registration& registration, ObjectId module) const;
  bool has_hooks(ObjectId module) const;
  std::vector<size_t> hooks_on(ObjectId module, Effect kind) const;
  Value fire_forward_hook(size_t registration, const Arguments& arguments, const Value& output);
  void copy_backward_hooks(ObjectId module, const Value& output);
  void fire_backward_hooks(size_t pass, bool gradient_has_graph);
  void fire_idle_hooks();

 private:
  Value fire(size_t registration, const Arguments& arguments);
  void fire_backward_hook(size_t registration, bool gradient_has_graph);
};

}  // namespace torchleak
