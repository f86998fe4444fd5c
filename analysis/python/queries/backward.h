// The backward passes of the run, and the graphs that they go through.
#pragma once

#include "analysis/python/queries/query_group.h"

namespace torchleak {

class BackwardQueries : public QueryGroup {
 public:
  using QueryGroup::QueryGroup;

  // All of them, in order, those that are only assumed included.
  std::span<const BackwardPass> passes() const { return run_.backward_passes; }
  // The first visible one that goes through the tensor, or null.
  const BackwardPass* through(ObjectId tensor) const;
  // One of them may give gradients a graph.
  bool may_create_graph() const;
  // A later backward pass goes through part of the same graph.
  bool is_graph_reused(const BackwardPass& pass) const;
  // It is in a loop, and goes through a graph that was built before that loop.
  bool reaches_graph_before_loop(const BackwardPass& pass) const;
  // It is in a loop, and goes through a value from an unseen caller, which may have a graph from before.
  bool may_reach_callers_graph(const BackwardPass& pass) const;
  // A leaf that it reaches, that `loop` makes, and that is neither reset nor returned. There may be none.
  ObjectId fresh_leaf(const BackwardPass& pass, ScopeId loop) const;
  // Another one runs later in the same pass of the loop around it.
  bool is_followed_by_another(const BackwardPass& pass) const;
};

}  // namespace torchleak
