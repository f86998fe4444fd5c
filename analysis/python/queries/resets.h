// What code that the run did not follow may do: empty a holder, clear a field or a cache, run backward.
#pragma once

#include "analysis/python/machine/reach.h"
#include "analysis/python/queries/growth.h"
#include "analysis/python/summaries/summaries.h"

namespace torchleak {

class ResetQueries : public QueryGroup {
 public:
  // What the answers depend on is added to `consulted`.
  ResetQueries(const Run& run, const Queries& queries, Index& index, Dependencies& consulted)
      : QueryGroup(run, queries), index_(index), consulted_(consulted) {}

  // Code that the loop does not visibly run may empty or replace the holder.
  bool may_be_drained(const Growth& growth) const;
  // The holder is a layer's state, and code that the run cannot match with that layer goes over the model.
  bool may_be_reset_with_its_model(const Growth& growth) const;
  // A function other than the one that makes the `addition` empties or replaces the field.
  bool is_reset_elsewhere(const Store& field, const Store& addition) const;
  // The same, by any function, even on a path that the run did not take.
  bool is_reset_anywhere(const Store& field, const Store& addition) const;
  // The same, by a function that the run never entered.
  bool is_reset_out_of_sight(const Store& field) const;
  // Reset to nothing, by `del` or `None`, in a method of the field's owner.
  bool is_cleared_elsewhere(const Store& field) const;
  // A function other than the one that makes the `addition` takes single entries out of it, by key.
  bool has_entries_taken(const Store& field, const Store& addition) const;
  // The class of an object that holds the `layer` calls one of the methods on something other than a field.
  bool may_walk_modules(ObjectId layer, std::span<const Symbol> methods) const;
  // A method of the object's class gets or sets an attribute whose name it works out.
  bool uses_computed_names(ObjectId owner) const;
  // The project calls `cache_clear` on a function of that name.
  bool clears_cache(ObjectId cache) const;
  // Unseen code can get at the object, or at a tensor that was computed from it.
  bool is_within_reach_of_unseen_code(ObjectId object) const;

 private:
  const Code* definition_of(ObjectId holder, const Site& user) const;
  std::vector<Reset> resets_of(const Store& field, const Site& user) const;
  bool any_code_of_class(ObjectId instance,
                         const std::function<bool(const Code&, const ir::Instruction&)>& test) const;
  bool only_sets_up(const Code& method, const Store& field) const;
  std::vector<Reset> all_resets_of(const Store& field, const Site& user) const;

  Index& index_;
  Dependencies& consulted_;
  mutable std::optional<ObjectSet> used_elsewhere_;
};

}  // namespace torchleak
