// The built-in containers' constructors and methods.
#pragma once

#include "analysis/python/semantics/part.h"

namespace torchleak {

class ContainerCalls : SemanticsPart {
 public:
  using SemanticsPart::SemanticsPart;

  Value construct_container(const LibraryCall& call);
  Value container_method(const LibraryCall& call, ObjectId container);
  ObjectId make_iterator(const LibraryCall& call);
};

}  // namespace torchleak
