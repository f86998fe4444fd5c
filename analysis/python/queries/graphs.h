// Which tensors have an autograd graph, and what it reaches.
#pragma once

#include "analysis/python/machine/reach.h"
#include "analysis/python/queries/query_group.h"

namespace torchleak {

class GraphQueries : public QueryGroup {
 public:
  using QueryGroup::QueryGroup;

  // It is a weight, a leaf that requires grad, or computed from one with gradients on.
  bool requires_grad(ObjectId object) const;
  // It requires grad and is no leaf.
  bool has_graph(ObjectId object) const;
  // It has a graph and is not small.
  bool is_activation(ObjectId object) const { return has_graph(object) && !heap_[object].has(Trait::Small); }
  // The graph of `later` includes `earlier`, or they are the same.
  bool reaches(ObjectId later, ObjectId earlier) const;
  // The tensor and all that its graph reaches.
  ObjectSet graph_of(ObjectId tensor) const;

  // For other queries: the edge is part of a graph that was never cut.
  static bool is_graph_edge(const Edge& edge) { return edge.kind == EdgeKind::Derives && !edge.last_drop; }

 private:
  mutable std::optional<ObjectSet> requiring_grad_;
};

}  // namespace torchleak
