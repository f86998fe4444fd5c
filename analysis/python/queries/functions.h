// Calls of autograd Functions, and what their contexts hold.
#pragma once

#include "analysis/python/queries/retention.h"
#include "analysis/python/queries/stores.h"

namespace torchleak {

// An attribute of a context leads to an output of the same call.
struct KeptOutput {
  Store store;
  // From the stored value to the output.
  Path path;
  // The context keeps another of its outputs at the same time.
  bool is_one_of_several = false;
  // It may be indices or a handle, which get no `grad_fn`.
  bool may_lack_graph = false;
};

// An attribute of a context holds an instance that holds a tensor whose graph holds the context.
struct KeptOwner {
  Store store;
  // From the instance to the tensor.
  Path path;
};

// `backward` puts a saved tensor into an object that an attribute of the context still holds afterwards.
struct Refill {
  Store attribute;
  // From the attribute's value to the object.
  Path path;
  Store store;
};

class FunctionQueries : public QueryGroup {
 public:
  using QueryGroup::QueryGroup;

  // All of them, in order. `StoreQueries::attributes_of` gives what each puts on its context.
  std::span<const AutogradCall> calls() const { return run_.applications; }
  bool is_context(ObjectId object) const { return heap_[object].kind == ObjectKind::Context; }
  static bool is_output(const AutogradCall& call, ObjectId object);
  // Through attributes that last until `backward` at least.
  std::vector<KeptOutput> outputs_kept_by(const AutogradCall& call) const;
  // Through attributes that are never dropped.
  std::vector<KeptOwner> owners_kept_by(const AutogradCall& call) const;
  // At most one for each attribute. Only saved tensors that pass the test count.
  std::vector<Refill> refills_of(const AutogradCall& call, const ObjectTest& matters) const;
};

}  // namespace torchleak
