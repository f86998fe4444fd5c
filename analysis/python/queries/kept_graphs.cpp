#include "analysis/python/queries/kept_graphs.h"

#include "analysis/python/queries/queries.h"

namespace torchleak {
namespace {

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

GraphFate KeptGraphQueries::fate_after_backward(ObjectId tensor, const BackwardPass& backward,
                                                ScopeId pass) const {
  if (backward.retains_graph) return GraphFate::Activations;
  const ObjectSet graph = queries_.graphs.graph_of(tensor);
  for (const ObjectId id : graph.objects()) {
    const Object& node = heap_[id];
    if (!queries_.values.is_born_in(id, pass)) continue;
    // The graph holds a leaf itself, and its gradient.
    if (node.has(Trait::RequiresGrad) && !node.has(Trait::Small)) return GraphFate::Activations;
    if (!node.has(Trait::SavesInputs) || queries_.backward.through(id) != nullptr) continue;
    for (const EdgeId edge : heap_.out_of(id)) {
      const ObjectId input = heap_[edge].to;
      if (heap_[input].kind == ObjectKind::Tensor && queries_.values.is_bulky(input) &&
          queries_.graphs.has_graph(input))
        return GraphFate::Activations;
    }
  }
  return GraphFate::Nodes;
}

// In `total = total + x.detach()`, only the first term has a graph.
bool KeptGraphQueries::adds_a_graph(const Growth& chain) const {
  const ScopeId pass = timeline_.pass_of(chain.second.moment.scope, chain.loop);
  const ObjectSet made_now = reach(heap_, {&chain.second.value, 1}, [&](const Edge& edge) {
    return (GraphQueries::is_graph_edge(edge) || edge.kind == EdgeKind::Element) &&
           queries_.values.is_born_in(edge.from, pass);
  });
  return std::ranges::any_of(made_now.objects(), [&](ObjectId id) {
    const bool is_source =
        heap_[id].traits.has_any({Trait::Attached, Trait::RequiresGrad, Trait::Yielded, Trait::SavesInputs});
    return queries_.graphs.requires_grad(id) &&
           (queries_.values.is_born_in(id, pass) ? is_source : !queries_.values.is_born_in(id, chain.loop));
  });
}

// A tensor that a pass made with a graph, and that the growing holder keeps.
ObjectId KeptGraphQueries::tensor_kept_by(const Growth& growth, ScopeId pass) const {
  const auto is_fresh_graph = [&](ObjectId id) {
    return queries_.graphs.has_graph(id) && queries_.values.is_born_in(id, pass);
  };
  // Closures, exceptions and models have rules of their own.
  const auto is_plain_holder = [&](ObjectId id) {
    return !heap_[id].is_callable() && heap_[id].kind != ObjectKind::Exception &&
           heap_[id].kind != ObjectKind::Module && queries_.values.is_born_in(id, growth.loop);
  };
  if (!is_plain_holder(growth.kept)) return {};
  const std::optional<Path> path = queries_.retention.find_path(growth.kept, is_fresh_graph, is_plain_holder);
  if (!path ||
      is_detached_in_other_arm(heap_, timeline_, path->edges.empty() ? growth.first.id : path->edges.back()))
    return {};
  // Later code may treat an unknown value as a list on a path that this one never takes.
  const auto is_guessed = [&](EdgeId id) {
    return id > growth.first.id && !heap_[id].is_assumed && heap_[heap_[id].from].kind == ObjectKind::Unknown;
  };
  if (std::ranges::any_of(path->edges, is_guessed)) return {};
  if (growth.is_chain && !adds_a_graph(growth)) return {};
  return path->end;
}

KeptGraphQueries::BackwardUse KeptGraphQueries::backward_use(ObjectId tensor, const Growth& growth,
                                                             ScopeId pass) const {
  const ObjectSet graph = queries_.graphs.graph_of(tensor);
  BackwardUse use;
  for (const BackwardPass& backward : run_.backward_passes) {
    if (backward.is_assumed) continue;
    const auto is_shared = [&](ObjectId id) {
      return queries_.graphs.has_graph(id) && queries_.values.is_born_in(id, pass) && backward.reaches(id);
    };
    if (timeline_.are_exclusive(backward.moment.scope, growth.first.moment.scope)) {
      // Under `set_grad_enabled(training)`, only the arm that trains has a graph.
      const auto is_switched = [&](ObjectId id) {
        return is_shared(id) && heap_[id].has(Trait::MadeWithoutGradients);
      };
      if (std::ranges::any_of(graph.objects(), is_switched))
        return {.in_same_step = use.in_same_step, .needs_graph = true};
    } else if (timeline_.is_inside(backward.moment.scope, pass)) {
      const bool is_better = use.in_same_step == nullptr || !backward.retains_graph;
      if (is_better && std::ranges::any_of(graph.objects(), is_shared)) use.in_same_step = &backward;
    } else if (backward.reaches(tensor)) {
      // Without `retain_graph`, going through the same graph on every step would raise.
      const bool is_next_step = timeline_.is_inside(backward.moment.scope, growth.loop);
      if (!is_next_step || !backward.retains_graph || backward.may_create_graph)
        return {.in_same_step = use.in_same_step, .needs_graph = true};
      use.is_retained_by_next_step = true;
    } else if (const ScopeId step = timeline_.enclosing(growth.loop, ScopeKind::Pass);
               step && backward.moment.time > timeline_[growth.loop].end &&
               timeline_.is_inside(backward.moment.scope, step) &&
               queries_.loops.is_visible(timeline_[step].parent) &&
               std::ranges::any_of(graph.objects(), is_shared)) {
      // The loop builds the graph of one step. What outlasts that step is for the loop around it to show.
      return {.in_same_step = use.in_same_step, .needs_graph = true};
    }
  }
  return use;
}

// Without a source of its own, each pass only hangs a node on one graph that exists anyway.
GraphFate KeptGraphQueries::fate_without_backward(ObjectId tensor, ScopeId pass) const {
  const ObjectSet graph = queries_.graphs.graph_of(tensor);
  GraphFate fate = GraphFate::Needed;
  for (const ObjectId id : graph.objects()) {
    if (!queries_.values.is_born_in(id, pass)) continue;
    // What an unseen caller passes in, it also backpropagates.
    if (heap_[id].traits.has_any({Trait::Attached, Trait::RequiresGrad, Trait::Yielded})) {
      fate = std::max(fate, heap_[id].traits.has_any({Trait::Borrowed, Trait::Presumed})
                                ? GraphFate::Nodes
                                : GraphFate::Activations);
    }
    for (const EdgeId edge : heap_.out_of(id)) {
      const Object& input = heap_[heap_[edge].to];
      if (!GraphQueries::is_graph_edge(heap_[edge]) || !queries_.graphs.requires_grad(heap_[edge].to))
        continue;
      if (input.kind == ObjectKind::Module ||
          (input.has(Trait::Borrowed) && heap_[id].has(Trait::SavesInputs)))
        fate = GraphFate::Activations;
      if (input.has(Trait::Parameter) || (input.has(Trait::RequiresGrad) && queries_.entry.is_program))
        fate = std::max(fate, heap_[id].has(Trait::SavesInputs) ? GraphFate::Activations : GraphFate::Nodes);
    }
  }
  return fate;
}

bool KeptGraphQueries::is_of_one_batch(ObjectId tensor, ScopeId loop) const {
  const ScopeId outer = timeline_[loop].loop;
  if (!queries_.loops.is_visible(loop) || !queries_.loops.is_visible(outer) || queries_.events.trains(loop))
    return false;
  const auto is_fetched = [&](ObjectId id) {
    const Object& batch = heap_[id];
    const ir::Instruction* source = batch.born.site.instruction;
    const bool is_element =
        batch.kind == ObjectKind::Unknown && source != nullptr && source->op == ir::Op::Next;
    const ScopeId maker = queries_.scopes.call_around(batch.born.scope);
    const bool is_yielded = maker && timeline_[maker].callee->function->is_generator &&
                            queries_.loops.is_in_any(batch.born.scope);
    return (is_yielded || queries_.values.is_born_in(id, outer)) && !queries_.values.is_born_in(id, loop) &&
           (batch.kind == ObjectKind::Tensor || is_element);
  };
  const ObjectSet graph = queries_.graphs.graph_of(tensor);
  return std::ranges::any_of(graph.objects(), [&](ObjectId piece) {
    const ObjectId whole = heap_[piece].has(Trait::Assumed) ? heap_[piece].origin : piece;
    const ObjectId storage = queries_.views.storage_of(piece);
    const ObjectId given =
        whole && heap_[whole].kind == ObjectKind::Unknown ? heap_.target(whole, EdgeKind::Feeds) : ObjectId();
    return (storage != piece && queries_.values.is_born_in(piece, loop) && is_fetched(storage)) ||
           (given && whole != piece && is_fetched(queries_.views.storage_of(given)));
  });
}

// The call around the loop, if it makes the holder and returns something computed from the tensor.
const Visit* KeptGraphQueries::call_returning(const Growth& growth, ObjectId tensor) const {
  const auto visit = std::ranges::find(run_.visits, queries_.scopes.call_around(growth.loop), &Visit::scope);
  if (visit == run_.visits.end() || !queries_.loops.is_visible(growth.loop) ||
      !queries_.values.is_born_in(growth.first.holder, visit->scope) || queries_.events.trains(growth.loop))
    return nullptr;
  const std::vector<ObjectId> results(visit->result.begin(), visit->result.end());
  const auto is_own = [&](const Edge& edge) {
    return edge.kind != EdgeKind::Base && queries_.values.is_born_in(edge.from, visit->scope);
  };
  return reach(heap_, results, is_own).has(tensor) ? &*visit : nullptr;
}

// A script shows all the callers of its own functions, and has no use for a result that it drops.
bool KeptGraphQueries::may_have_other_users(const Visit& call) const {
  const auto is_used = [&](ObjectId id) { return queries_.values.is_used_after(id, call.scope); };
  return !queries_.entry.is_program ||
         (call.code->unit != run_.entry.code->unit && std::ranges::any_of(call.result, is_used));
}

// One arm computes under `no_grad` what the other does not. As with any condition, the author is believed.
bool KeptGraphQueries::is_spared_in_other_arm(ObjectId tensor, ScopeId pass) const {
  std::vector<ScopeId> others;
  const ObjectSet graph = queries_.graphs.graph_of(tensor);
  for (const ObjectId id : graph.objects()) {
    if (!heap_[id].has(Trait::SavesInputs) || !queries_.values.is_born_in(id, pass)) continue;
    for (ScopeId arm = timeline_[heap_[id].born.scope].condition; arm;
         arm = timeline_[timeline_[arm].parent].condition) {
      if (timeline_[arm].kind == ScopeKind::Arm && timeline_[arm].partner &&
          std::ranges::count(others, timeline_[arm].partner) == 0)
        others.push_back(timeline_[arm].partner);
    }
  }
  const auto runs_there = [&](const Visit& visit, ScopeId arm) {
    const auto is_same_with_gradients = [&](const Visit& own) {
      return own.code == visit.code && own.gradients &&
             timeline_.is_inside(own.scope, timeline_[arm].partner);
    };
    return !visit.gradients && timeline_.is_inside(visit.scope, arm) &&
           std::ranges::any_of(run_.visits, is_same_with_gradients);
  };
  const auto calls_there = [&](const Event& call) {
    return call.kind == EventKind::ModuleCall && call.result &&
           heap_[call.result].has(Trait::MadeWithoutGradients) && graph.has(call.subject);
  };
  return std::ranges::any_of(others, [&](ScopeId arm) {
    return std::ranges::any_of(queries_.events.during(arm), calls_there) ||
           std::ranges::any_of(run_.visits, [&](const Visit& visit) { return runs_there(visit, arm); });
  });
}

bool KeptGraphQueries::rests_on_a_guess(const Growth& growth, ObjectId tensor) const {
  const auto is_guessed = [&](ScopeId born) {
    for (ScopeId scope = born; scope && scope != growth.loop; scope = timeline_[scope].parent) {
      if (timeline_[scope].is_guess && timeline_.enclosing(born, ScopeKind::Call, scope)) return true;
    }
    return false;
  };
  const ObjectSet graph = queries_.graphs.graph_of(tensor);
  return std::ranges::all_of(graph.objects(), [&](ObjectId id) {
    return !queries_.graphs.has_graph(id) || !queries_.values.is_born_in(id, growth.pass) ||
           is_guessed(heap_[id].born.scope);
  });
}

std::optional<KeptGraph> KeptGraphQueries::of(const Growth& growth) const {
  const ScopeId pass = growth.pass;
  KeptGraph kept{.tensor = tensor_kept_by(growth, pass)};
  if (!kept.tensor) return std::nullopt;
  const BackwardUse use = backward_use(kept.tensor, growth, pass);
  kept.backward = use.in_same_step;
  if (use.needs_graph) return kept;
  // `create_graph` announces a later backward. Only a local total can be seen not to take part in
  const bool is_local = heap_[growth.first.holder].kind == ObjectKind::Frame ||
                        (heap_[growth.first.holder].is_container() &&
                         !queries_.stores.naming(growth.first.holder) && !growth.is_chain);
  if (kept.backward != nullptr && kept.backward->may_create_graph && !is_local) return kept;
  const bool is_own_state = !queries_.loops.is_visible(growth.loop);
  const bool is_for_evaluation = kept.backward == nullptr && queries_.events.evaluates(growth.loop) &&
                                 !queries_.events.trains(growth.loop);
  if (kept.backward == nullptr) {
    // A library function runs a model piece by piece, and returns what it makes of the pieces. Its callers
    // may train on that, even if those in sight do not.
    const Visit* call = call_returning(growth, kept.tensor);
    kept.is_result = call != nullptr && may_have_other_users(*call);
    if ((kept.is_result && !is_for_evaluation) || is_spared_in_other_arm(kept.tensor, pass)) return kept;
  }
  if (kept.backward == nullptr && is_of_one_batch(kept.tensor, growth.loop)) return kept;
  const bool is_for_show =
      queries_.entry.is_program && kept.backward != nullptr && !kept.backward->may_create_graph;
  const bool may_be_needed = !kept.is_spent() && !is_own_state && !is_for_evaluation && !is_for_show &&
                             queries_.resets.is_within_reach_of_unseen_code(kept.tensor);
  if (may_be_needed && kept.backward != nullptr) return kept;

  if (kept.backward != nullptr && !use.is_retained_by_next_step) {
    kept.fate = fate_after_backward(kept.tensor, *kept.backward, pass);
    return kept;
  }
  kept.fate = fate_without_backward(kept.tensor, pass);
  // An average of weights that an optimizer keeps changing is for nobody to backpropagate.
  const bool trains_plainly = queries_.events.trains(growth.loop) && !queries_.backward.may_create_graph();
  if (may_be_needed && (kept.fate != GraphFate::Nodes || !trains_plainly)) kept.fate = GraphFate::Needed;
  return kept;
}

bool KeptGraphQueries::is_carried(const Growth& growth) const {
  const Site& site = growth.second.moment.site;
  if (growth.second.kind == StoreKind::InPlace && site.instruction->op == ir::Op::CallMethod) {
    // `average.mul_(decay).add_(value)`
    const ir::Instruction* receiver = site.code->function->definition_of(site.operands()[0].value);
    return receiver != nullptr && receiver->op == ir::Op::CallMethod;
  }
  if (!growth.is_chain) return false;
  const ObjectId fresh = growth.second.value;
  if (heap_[fresh].kind == ObjectKind::Tuple || heap_[fresh].has(Trait::SavesInputs)) return true;
  for (const EdgeId id : heap_.out_of(fresh)) {
    if (heap_[id].to == growth.kept) return false;
  }
  return true;
}

bool KeptGraphQueries::is_consulted(const Growth& growth) const {
  if (!growth.is_chain) return false;
  const ObjectSet update = queries_.graphs.graph_of(growth.second.value);
  const ObjectSet users = reach<Direction::Reverse>(heap_, {&growth.kept, 1}, [&](const Edge& edge) {
    return !edge.is_reference() && edge.to != growth.second.value &&
           queries_.values.is_born_in(edge.from, growth.loop);
  });
  return std::ranges::any_of(users.objects(),
                             [&](ObjectId id) { return !update.has(id) && !heap_[id].has(Trait::Cut); });
}

bool KeptGraphQueries::feeds_next_result(const Growth& growth, const KeptGraph& graph) const {
  const ScopeId second_pass = timeline_.pass_of(growth.second.moment.scope, growth.loop);
  const auto is_new = [&](ObjectId id) { return queries_.values.is_born_in(id, second_pass); };
  std::vector<ObjectId> results = run_.results;
  std::erase_if(results, std::not_fn(is_new));
  const auto follows = [&](const Edge& edge) { return !heap_[edge.from].is_instance() || is_new(edge.from); };
  return reach(heap_, results, follows).has(graph.tensor);
}

}  // namespace torchleak
