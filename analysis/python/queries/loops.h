// What repeats, and whether its passes are the steps of a job.
#pragma once

#include "analysis/python/queries/query_group.h"

namespace torchleak {

class LoopQueries : public QueryGroup {
 public:
  using QueryGroup::QueryGroup;

  // The loop that best shows that `scope` repeats: a visible one if there is any. There may be none.
  ScopeId repeating(ScopeId scope) const;
  // The same, for the place where the object is made.
  ScopeId making(ObjectId object) const { return repeating(heap_[object].born.scope); }
  // Whether new objects like this one keep being made, and by what.
  std::optional<RepeatReason> repeat_reason_of(ObjectId object) const;
  // The innermost loop of any kind around the scope. There may be none.
  ScopeId around(ScopeId scope) const { return timeline_[scope].loop; }
  // Any loop is around the scope, even one over layers or parameters.
  bool is_in_any(ScopeId scope) const { return static_cast<bool>(timeline_[scope].loop); }
  // A loop is followed twice, and nothing shows what a third pass would do with the second's values.
  bool is_in_last_pass(ScopeId scope) const { return timeline_.is_in_second_pass(scope); }

  // It stands in the source. Like the next two, this is false if there is no loop.
  bool is_visible(ScopeId loop) const { return repeats_by(loop, RepeatReason::Visible); }
  // A framework calls the code on every step.
  bool is_driven_by_framework(ScopeId loop) const { return repeats_by(loop, RepeatReason::Framework); }
  // It stands for the unseen callers of library code.
  bool is_assumed(ScopeId loop) const { return repeats_by(loop, RepeatReason::Assumed); }

  // It counts, or goes over batches.
  bool counts_steps(ScopeId loop) const { return timeline_[loop].is_over_steps; }
  // Nothing ends it but an exception.
  bool is_endless(ScopeId loop) const { return timeline_[loop].is_endless; }
  // Its header counts to a number that is written there.
  bool has_literal_bound(ScopeId loop) const;
  // A branch around the moment picks one pass of the loop by its number, or ends the loop.
  bool runs_once_in(const Moment& moment, ScopeId loop) const;
  // It stands for a framework that calls the code in every epoch.
  bool is_in_every_epoch(ScopeId loop) const {
    return is_driven_by_framework(loop) && run_.callback != nullptr && run_.callback->is_in_every_epoch;
  }
  // That, or a visible loop of steps.
  bool is_over_epochs_or_steps(ScopeId loop) const {
    return is_in_every_epoch(loop) || (is_visible(loop) && is_step_loop(loop));
  }
  // It only counts, and fetches nothing.
  bool is_over_range(ScopeId loop) const { return timeline_[loop].is_over_range; }
  // Each pass has epochs and batches of its own.
  bool repeats_a_whole_job(ScopeId loop) const;
  // No limit cut a call that it makes.
  bool is_followed_in_full(ScopeId loop) const;
  // It goes over layers, time steps or tiles, within one use of a model.
  bool is_inside_a_model(ScopeId loop) const;
  // Both passes run one model, from outside any `forward`.
  bool reruns_a_model(ScopeId loop) const;
  // Its passes are steps of a job, as opposed to steps of building or running a model once.
  bool is_step_loop(ScopeId loop) const;

 private:
  bool repeats_by(ScopeId loop, RepeatReason reason) const {
    return loop && timeline_[loop].reason == reason;
  }
  std::vector<Symbol> counters_of(ScopeId loop) const;
  bool calls_a_model_twice(ScopeId loop) const;
  bool has_steps(ScopeId loop) const;

  mutable std::unordered_map<ScopeId, bool> reruns_a_model_;
  mutable std::unordered_map<ScopeId, bool> is_step_loop_;
};

}  // namespace torchleak
