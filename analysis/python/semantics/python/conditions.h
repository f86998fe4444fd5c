// Deciding tests where the answer is certain, and what a test shows about a variable.
#pragma once

#include "analysis/python/semantics/part.h"

namespace torchleak {

class Conditions : SemanticsPart {
 public:
  using SemanticsPart::SemanticsPart;

  std::optional<bool> truth(const Value& value) const;
  Value negate(const Value& value);
  Value compare(ir::Comparison comparison, Inputs inputs);
  Value test_type(const Value& subject, const Value& types, bool is_tensor_test);

 private:
  bool is_shape_of_buffer(const Value& value) const;
  std::optional<bool> equals(const Value& left, const Value& right, bool is_identity) const;
  std::optional<bool> is_instance_of(ObjectId object, ObjectId type);
};

}  // namespace torchleak
