// What each pass of a loop adds to a holder that the loop does not empty.
#pragma once

#include "analysis/python/queries/stores.h"

namespace torchleak {

// Something that the first pass of a loop left behind is still held after the second, which did the same.
struct Growth {
  // The store in the first pass, and its counterpart in the second.
  Store first;
  Store second;
  ScopeId loop;
  // The pass that made what is kept.
  ScopeId pass;
  // What the first pass left behind.
  ObjectId kept;
  // The second value replaced the first, but its graph reaches it.
  bool is_chain = false;
  // The second value replaced the first, and is a longer copy of it, as in `kept = kept + [x]`.
  bool is_rebuilt = false;
  // A hook that fires in the loop does the storing.
  bool is_in_hook = false;
  // The holder is a table inside a library, such as torch's global hooks.
  bool is_in_library = false;

  // Each pass adds an entry to a list, a set or a dict.
  bool adds_entries() const { return is_rebuilt || (first.kind == StoreKind::Entry && !is_chain); }
};

class GrowthQueries : public QueryGroup {
 public:
  using QueryGroup::QueryGroup;

  // One for each store and each loop around it. Ask `ResetQueries` whether unseen code stops it.
  const std::vector<Growth>& all() const;

 private:
  mutable std::optional<std::vector<Growth>> growths_;
};

}  // namespace torchleak
