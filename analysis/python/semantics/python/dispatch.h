// Finds what a method call means: the receiver's own method, a model, an override, or any method of that
// name.
#pragma once

#include "analysis/python/semantics/part.h"

namespace torchleak {

class MethodCalls : SemanticsPart {
 public:
  using SemanticsPart::SemanticsPart;

  Value call_method(ObjectId receiver, Symbol name, const Arguments& arguments);

 private:
  void recognize_sharded(ObjectId receiver, Symbol name, const Arguments& arguments);
  Value call_defined(ObjectId receiver, Symbol name, const Value& defined, const Arguments& arguments);
  // Calls those that are needed at least that much, as alternatives. Nothing if there is none.
  std::optional<Value> call_each(const Targets& targets, ObjectId receiver, const Arguments& arguments,
                                 Need least);
  std::optional<Value> call_by_name(ObjectId receiver, Symbol name, const Arguments& arguments, Need least);
  bool gives_tracked(const Arguments& arguments) const;
};

}  // namespace torchleak
