// What an object is, how large, and where it comes from. These are the tests to give to a search.
#pragma once

#include "analysis/python/queries/query_group.h"

namespace torchleak {

class ValueQueries : public QueryGroup {
 public:
  using QueryGroup::QueryGroup;

  // Its type. A tensor is seen to be one; what only may be a tensor includes values of unknown type.
  bool is_tensor(ObjectId id) const { return heap_[id].kind == ObjectKind::Tensor; }
  bool may_be_tensor(ObjectId id) const { return heap_[id].may_be_tensor(); }
  bool is_unknown(ObjectId id) const { return heap_[id].kind == ObjectKind::Unknown; }
  bool is_module(ObjectId id) const { return heap_[id].kind == ObjectKind::Module; }
  // A module with weights, or something that is moved between devices as one is.
  bool is_model(ObjectId id) const {
    return is_module(id) ? is_bulky(id) : is_unknown(id) && heap_[id].has(Trait::MovedInPlace);
  }
  bool is_optimizer(ObjectId id) const { return heap_[id].kind == ObjectKind::Optimizer; }
  bool is_parameter(ObjectId id) const { return heap_[id].has(Trait::Parameter); }
  bool is_gradient(ObjectId id) const { return heap_[id].has(Trait::Gradient); }
  bool is_callable(ObjectId id) const { return heap_[id].is_callable(); }
  // An instance of a class, modules and optimizers included.
  bool is_instance(ObjectId id) const { return heap_[id].is_instance(); }
  // An instance that is neither a module nor an optimizer.
  bool is_plain_instance(ObjectId id) const { return heap_[id].kind == ObjectKind::Instance; }
  // An instance of a library's class, such as `nn.Linear`, whose own tensors are out of sight.
  bool is_library_instance(ObjectId id) const { return is_instance(id) && heap_[id].api != nullptr; }
  bool extends_a_layer(ObjectId id) const {
    return heap_[id].type && heap_[heap_[id].type].has(Trait::LayerClass);
  }
  bool is_dataset(ObjectId id) const;
  // A function, a lambda or a partial: any callable but a bound method.
  bool is_closure(ObjectId id) const { return is_callable(id) && heap_[id].kind != ObjectKind::Method; }
  // A tensor, or a result of arithmetic, which may be a number too.
  bool is_tensor_like(ObjectId id) const { return heap_[id].is_tensor_like(); }
  bool is_computed(ObjectId id) const { return heap_[id].has(Trait::Computed); }
  // Nothing shows it to be a tensor but the way in which code tests or uses it.
  bool is_guessed_tensor(ObjectId id) const;

  // A scalar, or a tensor of a few elements.
  bool is_small(ObjectId id) const { return heap_[id].has(Trait::Small); }
  // A tensor of some size, a model, or a copy of one.
  bool is_bulky(ObjectId id) const;
  // Bulky, and not just some tensor on the host, which is as likely an index table as data.
  bool is_heavy(ObjectId id) const;
  // Bulky, or has a graph: worth a finding if it is kept.
  bool is_costly(ObjectId id) const;
  bool is_on_cpu(ObjectId id) const { return heap_[id].has(Trait::OnCpu); }
  // The program sends it to a device that may be an accelerator.
  bool is_on_device(ObjectId id) const { return heap_[id].has(Trait::Moved) && !is_on_cpu(id); }

  // When it was made, or first seen.
  const Moment& birth(ObjectId id) const { return heap_[id].born; }
  Location birthplace(ObjectId id) const { return heap_[id].born.site.location(); }
  // False if there is no such scope.
  bool is_born_in(ObjectId id, ScopeId scope) const { return timeline_.is_inside(birth(id).scope, scope); }
  bool is_used_after(ObjectId id, ScopeId scope) const { return heap_[id].last_use > timeline_[scope].end; }
  // It belongs to an unseen caller.
  bool is_borrowed(ObjectId id) const { return heap_[id].has(Trait::Borrowed); }
  // It is a gradient, or was taken from one.
  bool comes_from_gradient(ObjectId id) const;
  // It was computed from something that an unseen caller passed in.
  bool is_computed_from_input(ObjectId id) const;
  // A public method of a module makes it and returns it.
  bool is_prediction(ObjectId id) const;
};

}  // namespace torchleak
