// Reading and writing attributes, and finding what a method call means.
#pragma once

#include "analysis/python/semantics/part.h"

namespace torchleak {

class Attributes : SemanticsPart {
 public:
  using SemanticsPart::SemanticsPart;

  Value load_field(const Value& objects, Symbol name);
  Value load_field(ObjectId object, Symbol name);
  Value defined_field(ObjectId object, Symbol name);
  void store_field(const Value& objects, Symbol name, const Value& value);
  const Api* method_model(ObjectId object, Symbol name) const;

 private:
  bool store_through_setter(ObjectId object, Symbol name, const Value& value);
  const Api* attribute_model(ObjectId object, Symbol name) const;
};

}  // namespace torchleak
