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
  // The same, for the direct result of a model that was moved to a device.
  bool is_output_on_device(ObjectId id) const;
  // It is a tensor of data or of results, and nothing marks it as a scalar, a loss or a weight.
  bool is_batch_sized(ObjectId id) const;
  // The same, and a model computed it: labels and indices are too small to matter.
  bool is_activation(ObjectId id) const { return heap_[id].has(Trait::FromModel) && is_batch_sized(id); }
  // A library loads or builds it as a whole model.
  bool is_pretrained(ObjectId id) const {
    return heap_[id].kind == ObjectKind::Module && heap_[id].does(Effect::Model);
  }
  // It is a parameter of a function with no visible caller, whose annotation gives its type.
  bool is_declared(ObjectId id) const;

 private:
  bool is_built_in_sight(ObjectId module, bool is_whole) const;
  bool may_be_a_loss(ObjectId id) const;
};

}  // namespace torchleak
