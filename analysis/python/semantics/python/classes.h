// Classes, inheritance, and making instances.
#pragma once

#include "analysis/python/semantics/part.h"

namespace torchleak {

ObjectKind kind_of_instances(const Object& type);

class Classes : SemanticsPart {
 public:
  using SemanticsPart::SemanticsPart;

  ObjectId make_class(const Code& body, Inputs bases);
  ObjectId class_of(const Code& body);
  Value class_member(ObjectId type, Symbol name, ObjectId after = {});
  Value bind(const Value& members, ObjectId instance, ObjectId type);
  ObjectId bound_method(const Value& function, const Value& receiver);
  ObjectId instantiate(ObjectId type, const Arguments& arguments);
  void adopt_type(ObjectId object, ObjectId type);
  ObjectId make_super(const Arguments& arguments);
  std::optional<Value> call_special(ObjectId instance, Symbol name, const Arguments& arguments);

 private:
  ObjectId new_instance(ObjectId type);
  void fill_declared_fields(ObjectId instance, const Arguments& arguments);

  std::unordered_map<const Code*, ObjectId> by_body_;
};

}  // namespace torchleak
