// What the modelled functions and methods of tensors do.
#pragma once

#include "analysis/python/semantics/part.h"

namespace torchleak {

class TensorCalls : SemanticsPart {
 public:
  using SemanticsPart::SemanticsPart;

  Value tensor_call(const LibraryCall& call);
  ObjectId create_tensor(const LibraryCall& call);

 private:
  void note_enlargement(const LibraryCall& call, ObjectId result);
  Value tensor_method(const LibraryCall& call, ObjectId tensor);
  Value convert(const LibraryCall& call, ObjectId tensor);
};

}  // namespace torchleak
