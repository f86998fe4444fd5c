// Calls of autograd Functions, and what their contexts hold.
#pragma once

#include "analysis/python/queries/retention.h"
#include "analysis/python/queries/stores.h"
#include "analysis/python/summaries/summaries.h"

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

// An attribute of a context that `save_for_backward` could keep instead.
struct SavableAttribute {
  Site store;
  // The only place that reads it.
  Site read;
  // It is a display of several tensors.
  bool is_tuple = false;
};

class FunctionQueries : public QueryGroup {
 public:
  // What the answers depend on is added to `consulted`.
  FunctionQueries(const Run& run, const Queries& queries, const Knowledge& knowledge, Dependencies& consulted)
      : QueryGroup(run, queries),
        models_(knowledge.models),
        program_(knowledge.program),
        consulted_(consulted) {}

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
  // These read `backward`, whether or not the run calls it. It pops or clears the attribute's container.
  bool is_emptied_by_backward(const AutogradCall& call, const Store& attribute) const;
  // It deletes the attribute, or sets it to `None`.
  bool is_cleared_by_backward(const AutogradCall& call, const Store& attribute) const;
  // The object is a parameter of `forward` for which `backward` returns only `None`, such as a mask or a
  // size.
  bool gets_no_gradient(const AutogradCall& call, ObjectId object) const;
  // It is seen to be a tensor, or `forward` computes it from a parameter that gets a gradient.
  bool is_surely_tensor(const AutogradCall& call, ObjectId object) const;
  std::optional<SavableAttribute> savable(const AutogradCall& call, const Store& attribute) const;

 private:
  std::vector<const Code*> methods_of(const AutogradCall& call) const;
  std::optional<bool> gets_gradient(const AutogradCall& call, const Code& forward, size_t parameter) const;
  bool holds_only_activations(const AutogradCall& call, const Store& attribute) const;

  const Models& models_;
  const Program& program_;
  Dependencies& consulted_;
};

}  // namespace torchleak
