// Which tensors have an autograd graph, and what happens to it.
#include "analysis/python/queries/queries.h"

namespace torchleak {

namespace {

bool is_graph_edge(const Edge& edge) { return edge.kind == EdgeKind::Derives && !edge.last_drop; }

// One arm stores `x.detach()` and the other `x`: believe that the test tells tensors from the rest.
bool is_detached_in_other_arm(const Heap& heap, const Timeline& timeline, EdgeId store) {
  const Edge& attached = heap[store];
  for (const EdgeId id : heap.out_of(attached.from)) {
    const ObjectId cut = heap.origin_with(heap[id].to, Trait::Cut);
    if (cut && heap[cut].origin == attached.to &&
        timeline.are_exclusive(heap[id].added.scope, attached.added.scope))
      return true;
  }
  return false;
}

}  // namespace

const ObjectSet& Queries::requiring_grad() const {
  if (requiring_grad_) return *requiring_grad_;
  std::vector<ObjectId> sources;
  for (size_t index = 0; index < heap.object_count(); ++index) {
    const ObjectId id(index);
    const Object& object = heap[id];
    const bool has_weights =
        object.has(Trait::Parameter) || (object.kind == ObjectKind::Module && !object.has(Trait::Stateless));
    if (object.traits.has_any({Trait::Attached, Trait::RequiresGrad})
            ? !object.traits.has_any({Trait::Detached, Trait::Frozen})
            : has_weights && !heap.origin_with(id, Trait::Frozen)) {
      sources.push_back(id);
    }
  }
  return requiring_grad_.emplace(reach<Direction::Reverse>(heap, sources, is_graph_edge));
}

bool Queries::has_graph(ObjectId object) const {
  const Object& tensor = heap[object];
  return tensor.may_be_tensor() && !tensor.traits.has_any({Trait::Parameter, Trait::RequiresGrad}) &&
         requiring_grad().has(object);
}

ObjectSet Queries::graph_of(ObjectId tensor) const { return reach(heap, {&tensor, 1}, is_graph_edge); }

bool Queries::graph_reaches(ObjectId later, ObjectId earlier) const {
  const uint32_t born = heap[earlier].born.time;
  const auto could_lead_there = [&](const Edge& edge) {
    return is_graph_edge(edge) && edge.added.time >= born;
  };
  return later == earlier ||
         (heap[later].last_out && reach(heap, {&later, 1}, could_lead_there).has(earlier));
}

const BackwardPass* Queries::backward_through(ObjectId tensor) const {
  const auto found = std::ranges::find_if(run.backward_passes, [&](const BackwardPass& pass) {
    return !pass.is_assumed && pass.reaches(tensor);
  });
  return found != run.backward_passes.end() ? &*found : nullptr;
}

bool Queries::may_be_backpropagated_elsewhere(ObjectId tensor) const {
  if (!used_elsewhere_) {
    std::vector<ObjectId> handed = run.results;
    for (size_t index = 0; index < heap.edge_count(); ++index) {
      if (heap[EdgeId(index)].kind == EdgeKind::Feeds) handed.push_back(heap[EdgeId(index)].to);
    }
    // Whatever the caller lent, or will call again, it can read afterwards.
    for (size_t index = 0; !is_program() && index < heap.object_count(); ++index) {
      const Object& object = heap[ObjectId(index)];
      if (object.has(Trait::Borrowed) || (object.is_instance() && object.has(Trait::Assumed)))
        handed.emplace_back(index);
    }
    used_elsewhere_ = reach(heap, handed, [&](const Edge& edge) {
      return (edge.is_reference() && heap[edge.from].kind != ObjectKind::Frame) ||
             edge.kind == EdgeKind::Derives;
    });
  }
  return used_elsewhere_->has(tensor);
}

GraphFate Queries::fate_after_backward(ObjectId tensor, const BackwardPass& backward, ScopeId pass) const {
  if (backward.retains_graph) return GraphFate::Activations;
  const ObjectSet graph = graph_of(tensor);
  for (const ObjectId id : graph.objects()) {
    const Object& node = heap[id];
    if (!is_born_in(id, pass)) continue;
    // The graph holds a leaf itself, and its gradient.
    if (node.has(Trait::RequiresGrad) && !node.has(Trait::Small)) return GraphFate::Activations;
    if (!node.has(Trait::SavesInputs) || backward_through(id) != nullptr) continue;
    for (const EdgeId edge : heap.out_of(id)) {
      const ObjectId input = heap[edge].to;
      if (heap[input].kind == ObjectKind::Tensor && is_bulky(input) && has_graph(input))
        return GraphFate::Activations;
    }
  }
  return GraphFate::Nodes;
}

// In `total = total + x.detach()`, only the first term has a graph.
bool Queries::adds_a_graph(const Growth& chain) const {
  const ScopeId pass = timeline.pass_of(heap[chain.second].added.scope, chain.loop);
  const ObjectSet made_now = reach(heap, {&heap[chain.second].to, 1}, [&](const Edge& edge) {
    return (is_graph_edge(edge) || edge.kind == EdgeKind::Element) && is_born_in(edge.from, pass);
  });
  return std::ranges::any_of(made_now.objects(), [&](ObjectId id) {
    const bool is_source =
        heap[id].traits.has_any({Trait::Attached, Trait::RequiresGrad, Trait::Yielded, Trait::SavesInputs});
    return requiring_grad().has(id) && (is_born_in(id, pass) ? is_source : !is_born_in(id, chain.loop));
  });
}

// A tensor that a pass made with a graph, and that the growing holder keeps.
ObjectId Queries::graph_kept_by(const Growth& growth, ScopeId pass) const {
  const auto is_fresh_graph = [&](ObjectId id) { return has_graph(id) && is_born_in(id, pass); };
  // Closures, exceptions and models have rules of their own.
  const auto is_plain_holder = [&](ObjectId id) {
    return !heap[id].is_callable() && heap[id].kind != ObjectKind::Exception &&
           heap[id].kind != ObjectKind::Module && is_born_in(id, growth.loop);
  };
  if (!is_plain_holder(growth.kept)) return {};
  const std::optional<Path> path = find_path(growth.kept, is_fresh_graph, is_plain_holder);
  if (!path ||
      is_detached_in_other_arm(heap, timeline, path->edges.empty() ? growth.first : path->edges.back()))
    return {};
  // Later code may treat an unknown value as a list on a path that this one never takes.
  const auto is_guessed = [&](EdgeId id) {
    return id > growth.first && !heap[id].is_assumed && heap[heap[id].from].kind == ObjectKind::Unknown;
  };
  if (std::ranges::any_of(path->edges, is_guessed)) return {};
  if (growth.is_chain && !adds_a_graph(growth)) return {};
  return path->end;
}

Queries::BackwardUse Queries::backward_use(ObjectId tensor, const Growth& growth, ScopeId pass) const {
  const ObjectSet graph = graph_of(tensor);
  BackwardUse use;
  for (const BackwardPass& backward : run.backward_passes) {
    if (backward.is_assumed) continue;
    const auto is_shared = [&](ObjectId id) {
      return has_graph(id) && is_born_in(id, pass) && backward.reaches(id);
    };
    if (timeline.are_exclusive(backward.moment.scope, heap[growth.first].added.scope)) {
      // Under `set_grad_enabled(training)`, only the arm that trains has a graph.
      const auto is_switched = [&](ObjectId id) {
        return is_shared(id) && heap[id].has(Trait::MadeWithoutGradients);
      };
      if (std::ranges::any_of(graph.objects(), is_switched))
        return {.in_same_step = use.in_same_step, .needs_graph = true};
    } else if (timeline.is_inside(backward.moment.scope, pass)) {
      const bool is_better = use.in_same_step == nullptr || !backward.retains_graph;
      if (is_better && std::ranges::any_of(graph.objects(), is_shared)) use.in_same_step = &backward;
    } else if (backward.reaches(tensor)) {
      // Without `retain_graph`, going through the same graph on every step would raise.
      const bool is_next_step = timeline.is_inside(backward.moment.scope, growth.loop);
      if (!is_next_step || !backward.retains_graph || backward.may_create_graph)
        return {.in_same_step = use.in_same_step, .needs_graph = true};
      use.is_retained_by_next_step = true;
    }
  }
  return use;
}

// Without a source of its own, each pass only hangs a node on one graph that exists anyway.
GraphFate Queries::fate_without_backward(ObjectId tensor, ScopeId pass) const {
  const ObjectSet graph = graph_of(tensor);
  GraphFate fate = GraphFate::Needed;
  for (const ObjectId id : graph.objects()) {
    if (!is_born_in(id, pass)) continue;
    // What an unseen caller passes in, it also backpropagates.
    if (heap[id].traits.has_any({Trait::Attached, Trait::RequiresGrad, Trait::Yielded})) {
      fate = std::max(fate, heap[id].traits.has_any({Trait::Borrowed, Trait::Presumed})
                                ? GraphFate::Nodes
                                : GraphFate::Activations);
    }
    for (const EdgeId edge : heap.out_of(id)) {
      const Object& input = heap[heap[edge].to];
      if (!is_graph_edge(heap[edge]) || !requiring_grad().has(heap[edge].to)) continue;
      if (input.kind == ObjectKind::Module ||
          (input.has(Trait::Borrowed) && heap[id].has(Trait::SavesInputs)))
        fate = GraphFate::Activations;
      if (input.has(Trait::Parameter))
        fate = std::max(fate, heap[id].has(Trait::SavesInputs) ? GraphFate::Activations : GraphFate::Nodes);
    }
  }
  return fate;
}

std::optional<KeptGraph> Queries::kept_graph(const Growth& growth) const {
  const ScopeId pass = timeline.pass_of(heap[growth.first].added.scope, growth.loop);
  KeptGraph kept{.tensor = graph_kept_by(growth, pass)};
  if (!kept.tensor) return std::nullopt;
  const BackwardUse use = backward_use(kept.tensor, growth, pass);
  kept.backward = use.in_same_step;
  if (use.needs_graph) return kept;
  // `create_graph` announces a later backward. Only a local total can be seen not to take part in it.
  const bool is_local = heap[heap[growth.first].from].kind == ObjectKind::Frame ||
                        (heap[heap[growth.first].from].is_container() &&
                         !named_holder(heap[growth.first].from) && !growth.is_chain);
  if (kept.backward != nullptr && kept.backward->may_create_graph && !is_local) return kept;
  const bool is_own_state = !is_visible(growth.loop);
  const bool is_for_evaluation = kept.backward == nullptr && evaluates(growth.loop) && !trains(growth.loop);
  const bool is_for_show = is_program() && kept.backward != nullptr && !kept.backward->may_create_graph;
  const bool may_be_needed = !kept.is_spent() && !is_own_state && !is_for_evaluation && !is_for_show &&
                             may_be_backpropagated_elsewhere(kept.tensor);
  if (may_be_needed && kept.backward != nullptr) return kept;

  if (kept.backward != nullptr && !use.is_retained_by_next_step) {
    kept.fate = fate_after_backward(kept.tensor, *kept.backward, pass);
    return kept;
  }
  kept.fate = fate_without_backward(kept.tensor, pass);
  // An average of weights that an optimizer keeps changing is for nobody to backpropagate.
  const bool trains_plainly =
      trains(growth.loop) && std::ranges::none_of(run.backward_passes, &BackwardPass::may_create_graph);
  if (may_be_needed && (kept.fate != GraphFate::Nodes || !trains_plainly)) kept.fate = GraphFate::Needed;
  return kept;
}

}  // namespace torchleak
