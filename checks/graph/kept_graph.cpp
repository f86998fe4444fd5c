#include "checks/graph/kept_graph.h"

namespace torchleak {
namespace {

// With no visible loop, the state belongs to an object whose other users are unseen.
Severity severity_without_driver(const RuleContext& it, const Growth& growth, const KeptGraph& graph) {
  if (graph.backward != nullptr) return graph.backward->may_retain_graph ? Severity::Note : Severity::Warning;
  if (!it.loops.is_driven_by_framework(growth.loop)) return Severity::Note;
  // State that feeds the next call's result is the model's memory; its caller decides when to cut it.
  return it.kept_graphs.feeds_next_result(growth, graph) || it.kept_graphs.is_consulted(growth)
             ? Severity::Note
             : Severity::Warning;
}

bool is_within_one_step(const RuleContext& it, const Growth& growth) {
  const auto updates = [&](ScopeId loop) {
    return it.events.steps_an_optimizer(loop) || it.events.resets_gradients(loop);
  };
  const ScopeId outer = it.loops.around(growth.loop);
  return outer && !updates(growth.loop) && updates(outer) && it.loops.is_visible(outer) &&
         it.loops.around(outer);
}

// The loop differentiates one graph again and again, as for a Jacobian, and adds next to nothing to it.
bool differentiates_one_graph(const RuleContext& it, ScopeId loop) {
  if (it.loops.reruns_a_model(loop) || it.events.steps_an_optimizer(loop)) return false;
  const auto is_here = [&](const BackwardPass& pass) { return it.scopes.is_inside(pass.moment.scope, loop); };
  const auto trains = [&](const BackwardPass& pass) {
    return is_here(pass) && pass.fills_grad_fields &&
           !(pass.retains_graph && it.backward.reaches_graph_before_loop(pass));
  };
  return std::ranges::any_of(it.backward.passes(), is_here) &&
         std::ranges::none_of(it.backward.passes(), trains);
}

// The function is also called to train, so the line itself is right.
bool is_needed_by_another_call(const RuleContext& it, const Growth& growth) {
  return it.loops.is_visible(growth.loop) && std::ranges::any_of(it.growths.all(), [&](const Growth& other) {
           if (other.loop == growth.loop || !it.loops.is_visible(other.loop) ||
               other.first.moment.site != growth.first.moment.site ||
               it.scopes.location_of(other.loop) != it.scopes.location_of(growth.loop) ||
               it.scopes.location_of(it.scopes.call_around(other.loop)) ==
                   it.scopes.location_of(it.scopes.call_around(growth.loop)))
             return false;
           const std::optional<KeptGraph> graph = it.kept_graphs.of(other);
           return graph && graph->fate == GraphFate::Needed;
         });
}

bool is_over_whole_models(const RuleContext& it, ScopeId loop) {
  // A script may compute with bare weights, and have no module at all.
  const bool is_main_loop = it.entry.is_program && it.loops.counts_steps(loop) && !it.loops.around(loop) &&
                            it.events.model_calls().empty();
  return (it.events.trains(loop) || it.loops.reruns_a_model(loop) || is_main_loop) &&
         !it.loops.is_inside_a_model(loop);
}

// Whether the loop is one over the batches of a job, as opposed to a solver's, a rollout's or a
// demonstration's.
bool is_over_batches(const RuleContext& it, const Growth& growth, const KeptGraph& graph) {
  const ScopeId outer = it.loops.around(growth.loop);
  // A comprehension inside a loop that does not train goes over the samples of one batch.
  if (it.stores.is_comprehension(growth.first) && !it.loops.counts_steps(growth.loop) &&
      it.loops.is_visible(outer) && !it.events.trains(outer))
    return false;
  if (it.events.trains(growth.loop) || it.events.evaluates(growth.loop)) return true;
  if (it.loops.is_visible(outer) && it.loops.is_over_range(growth.loop) && it.events.trains(outer) &&
      it.values.is_born_in(growth.first.value, outer))
    return false;
  if (it.stores.is_comprehension(growth.first)) return it.loops.counts_steps(growth.loop);
  const bool sums_a_score = growth.is_chain && it.values.is_small(graph.tensor);
  return it.entry.is_program || sums_a_score || growth.adds_entries();
}

// Nothing in the run shows that gradients are on, and a base class may call this method under `no_grad`.
bool may_run_without_gradients(const RuleContext& it, const Growth& growth, const KeptGraph& graph) {
  const bool sums_a_score =
      growth.is_chain && it.values.is_small(graph.tensor) && !it.kept_graphs.is_carried(growth);
  return !it.entry.is_program && it.backward.passes().empty() && !it.events.trains(growth.loop) &&
         !sums_a_score && it.scopes.is_in_method(growth.loop);
}

// A function gathers the gradients of a few micro-batches, and leaves the optimizer's step to its caller.
bool is_over_micro_batches(const RuleContext& it, const Growth& growth, const KeptGraph& graph) {
  return graph.fate == GraphFate::Nodes && graph.is_spent() && !it.entry.is_program &&
         it.loops.is_over_range(growth.loop) && !it.events.steps_an_optimizer(growth.loop) &&
         !it.events.resets_gradients(growth.loop) &&
         it.values.is_born_in(growth.first.holder, it.scopes.call_around(growth.loop));
}

Severity severity_in_loop(const RuleContext& it, const Growth& growth, const KeptGraph& graph) {
  if (is_over_micro_batches(it, growth, graph)) return Severity::Note;
  if (!is_over_batches(it, growth, graph)) return Severity::Note;
  if (may_run_without_gradients(it, growth, graph)) return Severity::Note;
  const bool is_guessed = it.kept_graphs.rests_on_a_guess(growth, graph.tensor);
  const bool is_own_loss = graph.backward != nullptr && it.scopes.call_around(graph.backward->moment.scope) ==
                                                            it.scopes.call_around(growth.first.moment.scope);
  if (is_guessed && !is_own_loss) return Severity::Note;
  const bool is_certain = graph.fate == GraphFate::Activations && !is_guessed &&
                          it.loops.is_followed_in_full(growth.loop) &&
                          (graph.backward == nullptr || !graph.backward->may_create_graph);
  return is_certain ? it.severity_of_growth(growth.loop) : Severity::Warning;
}

}  // namespace

std::optional<GraphLeak> graph_leak(const RuleContext& it, const Growth& growth) {
  // These have rules of their own.
  if (growth.first.kind == StoreKind::Hook || growth.is_in_library ||
      (growth.adds_entries() && growth.is_in_hook))
    return std::nullopt;
  // Layers and time steps are meant to build one graph.
  if (it.loops.is_visible(growth.loop) &&
      (!is_over_whole_models(it, growth.loop) || differentiates_one_graph(it, growth.loop)))
    return std::nullopt;
  const std::optional<KeptGraph> graph = it.kept_graphs.of(growth);
  if (!graph || graph->fate == GraphFate::Needed) return std::nullopt;
  // A graph that backward has already freed is useless, however soon the holder is reset.
  if (!graph->is_spent() && it.resets.may_be_drained(growth)) return std::nullopt;

  if (it.resets.may_be_reset_with_its_model(growth)) return std::nullopt;

  if (!it.loops.is_visible(growth.loop))
    return GraphLeak{*graph, severity_without_driver(it, growth, *graph)};
  if (graph->backward == nullptr && is_needed_by_another_call(it, growth)) return std::nullopt;
  // The few micro-batches of one optimizer step leave a few nodes.
  if (graph->fate == GraphFate::Nodes && graph->is_spent() && is_within_one_step(it, growth))
    return std::nullopt;
  return GraphLeak{*graph, severity_in_loop(it, growth, *graph)};
}

FindingBuilder report_graph_leak(RuleContext& it, const Growth& growth, const GraphLeak& leak) {
  const Moment& stored = growth.second.moment;
  const bool keeps_activations = leak.graph.fate == GraphFate::Activations;
  const BackwardPass* backward = leak.graph.backward;
  FindingBuilder draft =
      it.report(stored, leak.severity, keeps_activations ? Impact::Unbounded : Impact::GraphOnly);
  draft.held_by(HolderKind::Slot)
      .says("{} keeps every step's {}", it.holder(growth.second),
            !keeps_activations    ? "graph nodes"
            : backward == nullptr ? "graph and activations, which no backward frees"
                                  : "graph, with tensors that backward does not free")
      .step(stored.site.location(), growth.is_chain
                                        ? "each new value's graph includes all earlier steps' graphs"
                                        : "the tensor is stored with its graph");
  if (!growth.is_chain)
    draft.step(it.values.birthplace(leak.graph.tensor), "it is computed here, with gradients on");
  if (backward != nullptr && stands_in_source(backward->moment)) {
    draft.step(backward->moment.site.location(),
               backward->retains_graph
                   ? "this backward retains the graph"
                   : "backward frees the saved tensors that it uses, but not the rest of the graph");
  }
  draft.steps(it.steps_to_loop(stored.scope, growth.loop));
  return draft;
}

}  // namespace torchleak
