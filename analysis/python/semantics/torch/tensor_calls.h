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
  const Api* integer_type(const Value& type) const;
  const Api* integer_type_asked_for(const LibraryCall& call) const;
  bool follows_integers(const LibraryCall& call) const;
  ObjectId discrete_result(const LibraryCall& call, bool is_large);
  ObjectId make_distribution(const LibraryCall& call);
  ObjectId computed_result(const LibraryCall& call);
  void note_enlargement(const LibraryCall& call, ObjectId result);
  Value tensor_method(const LibraryCall& call, ObjectId tensor);
  Value convert(const LibraryCall& call, ObjectId tensor);
};

}  // namespace torchleak
