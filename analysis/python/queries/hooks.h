// The hooks that the run registers on modules, tensors and graph nodes, and what they hold.
#pragma once

#include "analysis/python/queries/retention.h"
#include "analysis/python/queries/stores.h"

namespace torchleak {

struct Hook {
  // A module, a tensor or a graph node; torch's table for a global hook.
  ObjectId target;
  ObjectId callable;
  ObjectId handle;
  Moment moment;
  // The earliest time at which it may be removed; null if never.
  const Moment* removal = nullptr;
  // It runs for every module.
  bool is_global = false;
  // It gets the gradient of a tensor or a graph node.
  bool is_tensor_hook = false;
  // It is on the graph node that writes a parameter's gradient.
  bool is_on_accumulator = false;
  // It runs after a parameter's gradient has been written.
  bool is_post_accumulate = false;
  // It is a module's backward hook, copied into the graph of one of the module's outputs.
  bool is_implied = false;
  bool has_fired = false;
};

// One run of a hook.
struct FiredHook {
  ScopeId scope;
  Location registered_at;
  std::optional<Hook> hook;
};

// A hook holds a tensor whose graph holds the hook.
struct HookedGraph {
  // From the hook to that tensor.
  Path path;
  // The hooked tensor, or the one whose node is hooked.
  ObjectId tensor;
  // The hook is on a leaf that requires grad.
  bool is_on_leaf = false;
  // What is hooked is known to be a leaf, a node or a result. Anything else may be a parameter.
  bool is_per_step = false;
};

// A saved-tensor pack hook, tried on one tensor.
struct PackHook {
  // Where it is installed.
  Moment moment;
  ObjectId argument;
  ObjectId result;
  // The `return` that gives back the argument, alone or in a tuple, if there is one.
  std::optional<Site> returned_at;
};

class HookQueries : public QueryGroup {
 public:
  using QueryGroup::QueryGroup;

  // In the order of registration.
  std::vector<Hook> all() const;
  // The hook that the store registers, if it registers one.
  std::optional<Hook> added_by(const Store& store) const;
  // The innermost hook that is running in `scope`. There must be one.
  FiredHook running_in(ScopeId scope) const;
  std::optional<HookedGraph> graph_held_by(const Hook& hook) const;
  // The hook is meant for the length of one call, and no `finally` or handler removes it.
  bool is_removal_skipped_on_error(const Hook& hook) const;
  // Of a hook that is removed: a `finally`, an `__exit__` or a handler does it.
  bool is_removal_protected(const Hook& hook) const;
  std::vector<PackHook> pack_hooks() const;

 private:
  Hook describe(const Registration& registration) const;
};

}  // namespace torchleak
