// Tensor operations: which keep the graph, which share storage, and where the result lives.
#pragma once

#include "analysis/python/semantics/part.h"

namespace torchleak {

class Tensors : SemanticsPart {
 public:
  using SemanticsPart::SemanticsPart;

  Value arithmetic(Inputs inputs);
  Value update(const Value& target, const Value& value);
  ObjectId compute(const Value& subject, const Arguments& others, bool is_tensor);
  ObjectId alias(ObjectId tensor, bool keeps_graph);
  ObjectId copy_tensor(ObjectId tensor, bool keeps_graph);
  Value index_tensor(ObjectId tensor, const Value& key);
  void derive(ObjectId result, const Value& inputs, int depth = 2);
  bool store_tensor_field(ObjectId tensor, Symbol name, const Value& value);
  bool names_cpu(const Value& device) const;
  void set_requires_grad(ObjectId object, std::optional<bool> wanted);

 private:
  ObjectId number_from(Inputs inputs);
};

}  // namespace torchleak
