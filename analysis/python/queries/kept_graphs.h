// What becomes of an autograd graph that a growing holder keeps across the passes of a loop.
#pragma once

#include "analysis/python/queries/growth.h"

namespace torchleak {

enum class GraphFate : uint8_t {
  Needed,       // a later backward uses it, or unseen code may
  Nodes,        // backward freed its tensors, or it never had any
  Activations,  // nothing frees its tensors
};

struct KeptGraph {
  ObjectId tensor;
  GraphFate fate = GraphFate::Needed;
  // The backward pass that went through the same graph in the same step, if one did.
  const BackwardPass* backward = nullptr;
  // The function returns it, to callers that may not all be in sight.
  bool is_result = false;

  bool is_spent() const {
    return backward != nullptr && !backward->may_retain_graph && !backward->retains_graph;
  }
};

class KeptGraphQueries : public QueryGroup {
 public:
  using QueryGroup::QueryGroup;

  // The graph that a pass builds and the holder keeps, if there is one.
  std::optional<KeptGraph> of(const Growth& growth) const;
  // The new value is a function of the old one, as opposed to the old one plus something.
  bool is_carried(const Growth& growth) const;
  // The loop runs a model on the chunks or the time steps of a batch that the loop around it has just
  // fetched.
  bool is_of_one_batch(ObjectId tensor, ScopeId loop) const;
  // All of the graph comes from one of several functions that a call in the loop may reach.
  bool rests_on_a_guess(const Growth& growth, ObjectId tensor) const;
  // The loop computes more from the kept tensor than its successor.
  bool is_consulted(const Growth& growth) const;
  // What the entry point returns on the next pass is computed from the kept tensor.
  bool feeds_next_result(const Growth& growth, const KeptGraph& graph) const;

 private:
  // What the visible backward passes do with a kept graph.
  struct BackwardUse {
    const BackwardPass* in_same_step = nullptr;
    bool needs_graph = false;
    bool is_retained_by_next_step = false;
  };

  ObjectId tensor_kept_by(const Growth& growth, ScopeId pass) const;
  const Visit* call_returning(const Growth& growth, ObjectId tensor) const;
  bool may_have_other_users(const Visit& call) const;
  bool is_spared_in_other_arm(ObjectId tensor, ScopeId pass) const;
  bool adds_a_graph(const Growth& chain) const;
  BackwardUse backward_use(ObjectId tensor, const Growth& growth, ScopeId pass) const;
  GraphFate fate_without_backward(ObjectId tensor, ScopeId pass) const;
  GraphFate fate_after_backward(ObjectId tensor, const BackwardPass& backward, ScopeId pass) const;
};

}  // namespace torchleak
