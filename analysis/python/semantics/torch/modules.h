// Making and calling modules, and their members.
#pragma once

#include "analysis/python/semantics/part.h"

namespace torchleak {

class Modules : SemanticsPart {
 public:
  using SemanticsPart::SemanticsPart;

  Value module_method(const LibraryCall& call, ObjectId module);
  ObjectId construct_module(const LibraryCall& call);
  void adopt_members(ObjectId module, const Value& members);
  Value call_module(ObjectId module, const Arguments& arguments);
  Value call_unseen_method(ObjectId module, const Arguments& arguments);
  ObjectId opaque_output(ObjectId module, const Arguments& arguments);
  Value run_forward(ObjectId module, const Arguments& arguments);
  ObjectId member_of(ObjectId module, Symbol slot);
  // A bound `forward` stands for the module that it holds. Anything else is returned as it is.
  ObjectId owner_if_forward(ObjectId object);
  ObjectId deep_copy(ObjectId original);

 private:
  const Api* model_of(ObjectId module);
  bool holds_only_stateless_layers(ObjectId module) const;
  Value call_hooked_members(ObjectId module, const Arguments& arguments);
  ObjectId members(ObjectId module, Symbol slot, bool is_named);

  bool in_hooked_member_ = false;
};

}  // namespace torchleak
