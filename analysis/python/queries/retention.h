// Who holds what: paths of references, and whether an object escapes.
#pragma once

#include "analysis/python/queries/query_group.h"

namespace torchleak {

// References that lead from one object to another. It is empty when they are the same object.
struct Path {
  std::vector<EdgeId> edges;
  ObjectId end;

  bool empty() const { return edges.empty(); }
};

class RetentionQueries : public QueryGroup {
 public:
  using QueryGroup::QueryGroup;

  // The shortest path of references that are never dropped. Globals and classes end the search.
  std::optional<Path> find_path(ObjectId from, const ObjectTest& is_goal,
                                const ObjectTest& may_pass = {}) const;
  // The same, to one object.
  std::optional<Path> path_between(ObjectId from, ObjectId to) const;
  // The same, through containers and closures only: what `from` holds itself, not through other objects.
  std::optional<Path> find_own(ObjectId from, const ObjectTest& is_goal) const;

  // The objects on the path before its end that pass the test, in order.
  std::vector<ObjectId> holders_on(const Path& path, const ObjectTest& matters) const;
  // Those of them that are instances.
  std::vector<ObjectId> instances_on(const Path& path) const;
  // The object on the path that was made first, or `start`.
  ObjectId oldest_on(const Path& path, ObjectId start) const;

  // Something older than `scope`, or unknown code, still has it when `scope` ends.
  bool outlives(ObjectId object, ScopeId scope) const;
  // The entry point hands it to its unseen caller.
  bool is_returned(ObjectId object) const { return std::ranges::count(run_.results, object) > 0; }
  // It is stored, returned or passed on, so unseen code can use it.
  bool is_handed_on(ObjectId object) const;
  // An attribute, a container or a closure has it to the end.
  bool is_stored(ObjectId object) const;
  // The same as `is_handed_on`, even if a later call replaces it: unseen code may run in between.
  bool was_handed_on(ObjectId object) const;
  // A container or a bound method that nothing ever held, such as the dict in `log({"model": model})`.
  bool is_temporary(ObjectId object) const;

 private:
  bool is_stored_by(const Edge& edge) const;
};

}  // namespace torchleak
