// Calling any kind of value.
#pragma once

#include "analysis/python/semantics/part.h"

namespace torchleak {

class Calls : SemanticsPart {
 public:
  using SemanticsPart::SemanticsPart;

  Arguments arguments_of(std::span<const ir::Operand> operands, Inputs inputs);
  template <typename Handler>
  Value for_each_alternative(const Value& value, const Handler& action) {
    return value.size() == 1 ? Value(action(value.first())) : try_each(value, std::cref(action));
  }
  Value call(const Value& callees, const Arguments& arguments);
  Value call_unknown(const Value& involved, const Arguments& arguments);
  Value call_foreign(Symbol name, const Value& receiver, const Arguments& arguments);
  const Code* code_behind(const Value& callable) const;
  Value decorate(const Value& decorators, const Value& definition);

 private:
  Value try_each(const Value& value, const std::function<Value(ObjectId)>& action);
  Value call_object(ObjectId callee, const Arguments& arguments);
  Value call_wrapper(ObjectId wrapper, const Arguments& arguments);
};

}  // namespace torchleak
