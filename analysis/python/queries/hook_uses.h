// What a function means a hook for: one piece of its own work, one registration, or good.
#pragma once

#include "analysis/python/index/index.h"
#include "analysis/python/queries/hooks.h"

namespace torchleak {

// A function hooks a module that outlasts it, lets the hook work on a container of its own, and leaves the
// hook in place.
struct LeftHook {
  ScopeId call;
  // From the hook to that container.
  Path to_container;
  // Each run of the hook adds an entry.
  bool collects = false;
  // The handle is kept in vain, which shows that a removal was meant.
  bool is_handle_kept = false;
  // The module is seen to be used after the call, or the call hooks it in a loop of steps or layers.
  bool is_module_used_again = false;
  bool has_result = false;
};

class HookUseQueries : public QueryGroup {
 public:
  HookUseQueries(const Run& run, const Queries& queries, Index& index)
      : QueryGroup(run, queries), models_(index.models), index_(index) {}

  // The handle leaves the function's own variables and containers, or a removal may have escaped the run.
  bool may_be_removed_elsewhere(const Hook& hook) const;
  // The handle is in an attribute that no code reads, except to put another hook in this one's place.
  bool is_handle_stored_in_vain(const Hook& hook) const;
  // A generator's `yield` lies between the registration and the removal, so the caller's code runs there.
  bool spans_a_yield(const Hook& hook) const;
  // The entry point registers its caller's hook through helpers, runs a model once, and calls a function that
  // removes hooks, with no `try` anywhere. This is that last call.
  std::optional<Moment> unprotected_clean_up(const Hook& hook) const;
  // The loop that goes on after an exception which skips the removal, if there is one.
  ScopeId loop_that_catches(const Hook& hook) const;
  // The handle is in a list, and a call that leads to the registration, but not to `loop`, removes hooks.
  bool is_removed_by_its_user(const Hook& hook, ScopeId loop) const;
  // A test that lets the registration run reads something that the same code then records, outside `loop`.
  bool is_registered_once(const Hook& hook, ScopeId loop) const;
  std::optional<LeftHook> left_behind(const Hook& hook) const;
  // Code after the scope uses the object, be it the very next operation.
  bool is_read_after(ObjectId object, ScopeId scope) const {
    return heap_[object].last_use >= timeline_[scope].end;
  }
  // The expression of the registering function that first runs the hook, if nothing could miss the hook once
  // that function, or that pass of its loop, is over.
  std::optional<Range> first_use_if_removable(const Hook& hook) const;

  // Each run of the hook adds to a list. A table may only have a key for each layer.
  bool appends(const Hook& hook) const;
  // A method of a module registers it.
  bool is_set_by_a_module(const Hook& hook) const;

 private:
  bool has_removal(const Code& code) const;
  // A handler of the function around the scope removes a hook, or raises again.
  bool has_removal_in(ScopeId scope) const;
  bool has_removed_handle(ObjectId container) const;
  bool records_what_it_tests(const Hook& hook, const Code& code, Range place, ScopeId loop) const;
  bool is_lent_to(ObjectId module, ScopeId call) const;
  bool is_on_one_of_many_layers(const Hook& hook, ScopeId call) const;
  bool is_handle_listed(const Hook& hook) const;
  bool works_after(const Hook& hook, ScopeId call, ObjectId container) const;
  std::vector<EdgeId> stores_by(const Hook& hook) const;
  bool returns_nothing(const Hook& hook) const;

  const Models& models_;
  Index& index_;
};

}  // namespace torchleak
