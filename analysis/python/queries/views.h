// Tensors that keep more memory than they show, because they share another tensor's storage.
#pragma once

#include "analysis/python/queries/query_group.h"

namespace torchleak {

class ViewQueries : public QueryGroup {
 public:
  using QueryGroup::QueryGroup;

  // The object whose storage a view shares; any other object is its own.
  ObjectId storage_of(ObjectId tensor) const;
  // It is a reduced loss, or a small view of a model's output.
  bool pins_its_storage(ObjectId tensor) const;
  // The indexing that made the small view, or the view that it is one of.
  ObjectId selection_of(ObjectId view) const;
  // It is `tensor[0]`, which is all of a batch of one.
  bool is_first_row(ObjectId view) const;
  // The loop itself gives a tensor a new axis, as to make a batch of one sample.
  bool adds_an_axis(ScopeId loop) const;
  // A scalar that, on the CPU, owns its whole unreduced buffer.
  bool is_reduced_loss(ObjectId tensor) const { return heap_[tensor].has(Trait::KeepsBuffer); }
  // A NumPy array over a tensor's storage.
  bool is_array(ObjectId tensor) const { return heap_[tensor].has(Trait::Array); }
  // A piece of another tensor, of any size, that is surely no copy.
  bool is_slice(ObjectId tensor) const;
};

}  // namespace torchleak
