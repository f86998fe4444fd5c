// Whether a closure could do without a variable that it captures, for the fixes that hand it over otherwise.
#pragma once

#include "analysis/python/queries/cycles.h"
#include "analysis/python/queries/hooks.h"

namespace torchleak {

// Variables that a nested function could take as arguments, and all the calls that would pass them.
struct PassableCaptures {
  const Code* function = nullptr;
  std::vector<Symbol> names;
  std::vector<Site> calls;
};

// A tensor that a hook only compares or computes with.
struct DetachableCapture {
  const Code* function = nullptr;
  Symbol name;
};

class CaptureQueries : public QueryGroup {
 public:
  CaptureQueries(const Run& run, const Queries& queries, const Program& program)
      : QueryGroup(run, queries), program_(program) {}

  // Those whose cell passes the test. Nothing unless all of them can be passed.
  std::optional<PassableCaptures> passable(const RecursiveClosure& recursive,
                                           const ObjectTest& matters) const;
  // The variable through which the hook holds its graph, if a detached tensor would serve as well.
  std::optional<DetachableCapture> detachable(const Hook& hook, const HookedGraph& graph) const;

 private:
  bool is_settled_before(const Code& nested, Symbol name) const;

  const Program& program_;
};

}  // namespace torchleak
