// Subclasses of `autograd.Function`: applying one, its context, and its backward.
#pragma once

#include "analysis/python/semantics/part.h"

namespace torchleak {

class CustomFunctions : SemanticsPart {
 public:
  using SemanticsPart::SemanticsPart;

  Value apply_call(const LibraryCall& call, ObjectId subject);
  // What a `forward` was given, the context first.
  void note_forward_parameters(const std::vector<Value>& values) {
    forward_parameters_[values.front().first()] = values;
  }
  Value context_call(const LibraryCall& call, ObjectId context);
  Value apply_function(ObjectId function_class, const Arguments& arguments);
  void run_function_backward(size_t application, bool is_assumed);

 private:
  Value attach_outputs(AutogradCall& application, const Value& results, int depth);

  std::unordered_map<ObjectId, std::vector<Value>> forward_parameters_;
};

}  // namespace torchleak
