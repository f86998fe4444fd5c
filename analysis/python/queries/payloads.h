// Evidence that what an object keeps is large: the weights of a model, or what a model computed.
#pragma once

#include "analysis/python/queries/query_group.h"

namespace torchleak {

class PayloadQueries : public QueryGroup {
 public:
  using QueryGroup::QueryGroup;

  // It is a module whose constructor is seen to make no parameters and no layers, such as a table of angles.
  bool is_module_without_weights(ObjectId id) const;
  // It is the result of calling a model, or was computed from one.
  bool comes_from_a_model(ObjectId id) const;
  // It is a parameter of a function with no visible caller, whose annotation gives its type.
  bool is_declared(ObjectId id) const;

 private:
  bool is_built_in_sight(ObjectId module, bool is_whole) const;
};

}  // namespace torchleak
