// Backward passes, graph nodes and gradient modes.
#pragma once

#include "analysis/python/semantics/part.h"

namespace torchleak {

class Autograd : SemanticsPart {
 public:
  using SemanticsPart::SemanticsPart;

  void mark_attached(ObjectId tensor, bool is_loss, int depth = 0);
  void presume_attached(ObjectId tensor);
  void backpropagate(const std::vector<ObjectId>& roots, BackwardPass pass);
  ObjectId next_functions(ObjectId node);
  Value gradient_mode(const LibraryCall& call);
  ObjectId node_of(ObjectId tensor);
  Value backward_call(const LibraryCall& call);
  ObjectId install_pack_hook(const LibraryCall& call);
};

}  // namespace torchleak
