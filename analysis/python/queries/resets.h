// What code that the run did not follow may do: empty a holder, clear a field or a cache, run backward.
#pragma once

#include "analysis/python/machine/reach.h"
#include "analysis/python/queries/growth.h"
#include "analysis/python/summaries/summaries.h"

namespace torchleak {

class ResetQueries : public QueryGroup {
 public:
  ResetQueries(const Run& run, const Queries& queries, Index& index)
      : QueryGroup(run, queries), index_(index) {}

  // Code that the loop does not visibly run may empty or replace the holder.
  bool may_be_drained(const Growth& growth) const;
  // The holder is a layer's state, and code that the run cannot match with that layer goes over the model.
  bool may_be_reset_with_its_model(const Growth& growth) const;
  // A function other than the one that makes the `addition` empties or replaces the field.
  bool is_reset_elsewhere(const Store& field, const Store& addition) const;
  // The same, by a function that the run never entered.
  bool is_reset_out_of_sight(const Store& field) const;
  // Reset to nothing, by `del` or `None`, in a method of the field's owner.
  bool is_cleared_elsewhere(const Store& field) const;
  // The project calls `cache_clear` on a function of that name.
  bool clears_cache(ObjectId cache) const;
  // Unseen code can get at the object, or at a tensor that was computed from it.
  bool is_within_reach_of_unseen_code(ObjectId object) const;

 private:
  const Code* definition_of(ObjectId holder, const Site& user) const;
  std::vector<Reset> resets_of(const Store& field, const Site& user) const;

  Index& index_;
  mutable std::optional<ObjectSet> used_elsewhere_;
};

}  // namespace torchleak
