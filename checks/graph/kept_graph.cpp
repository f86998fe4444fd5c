#include "checks/graph/kept_graph.h"

namespace torchleak {
namespace {

// With no visible loop, the state belongs to an object whose other users are unseen.
Severity severity_without_driver(const RuleContext& it, const Growth& growth, const KeptGraph& graph) {
  if (graph.backward != nullptr) return graph.backward->may_retain_graph ? Severity::Note : Severity::Warning;
  // State that feeds the next call's result is the model's memory; its caller decides when to cut it.
  const ScopeId second_pass = it.timeline.pass_of(it.heap[growth.second].added.scope, growth.loop);
  std::vector<ObjectId> results = it.run.results;
  std::erase_if(results, [&](ObjectId result) { return !it.is_born_in(result, second_pass); });
  const bool is_recurrent =
      reach(it.heap, results, [&](const Edge& edge) {
        return !it.heap[edge.from].is_instance() || it.is_born_in(edge.from, second_pass);
      }).has(graph.tensor);
  return it.timeline[growth.loop].reason == RepeatReason::Framework && !is_recurrent ? Severity::Warning
                                                                                     : Severity::Note;
}

}  // namespace

bool is_carried(const RuleContext& it, const Growth& growth) {
  const Edge& store = it.heap[growth.second];
  if (store.kind == EdgeKind::Derives && store.added.site.instruction->op == ir::Op::CallMethod) {
    // `average.mul_(decay).add_(value)`
    const ir::Instruction* receiver =
        store.added.site.code->function->definition_of(store.added.site.operands()[0].value);
    return receiver != nullptr && receiver->op == ir::Op::CallMethod;
  }
  if (!growth.is_chain) return false;
  const ObjectId fresh = it.heap[growth.second].to;
  if (it.heap[fresh].kind == ObjectKind::Tuple) return true;
  if (it.heap[fresh].has(Trait::SavesInputs)) return true;
  for (const EdgeId id : it.heap.out_of(fresh)) {
    if (it.heap[id].to == growth.kept) return false;
  }
  return true;
}

std::optional<GraphLeak> graph_leak(const RuleContext& it, const Growth& growth) {
  const Edge& store = it.heap[growth.first];
  const bool is_collected = store.kind == EdgeKind::Element && !growth.is_chain;
  // These have rules of their own.
  if (store.kind == EdgeKind::Hook || it.heap[store.from].kind == ObjectKind::Registry ||
      (is_collected && it.is_in_hook(growth)))
    return std::nullopt;
  // Layers and time steps are meant to build one graph.
  if (it.is_visible(growth.loop) && !it.trains(growth.loop) && !it.reruns_a_model(growth.loop))
    return std::nullopt;
  if (it.is_visible(growth.loop) && it.is_inside_a_model(growth.loop)) return std::nullopt;
  const std::optional<KeptGraph> graph = it.kept_graph(growth);
  if (!graph || graph->fate == GraphFate::Needed) return std::nullopt;
  // A graph that backward has already freed is useless, however soon the holder is reset.
  if (!graph->is_spent() && it.may_be_drained(growth)) return std::nullopt;

  if (!it.is_visible(growth.loop)) return GraphLeak{*graph, severity_without_driver(it, growth, *graph)};
  const bool is_certain = graph->fate == GraphFate::Activations &&
                          (graph->backward == nullptr || !graph->backward->may_create_graph);
  return GraphLeak{*graph, is_certain ? it.severity_of_growth(growth.loop) : Severity::Warning};
}

FindingBuilder report_graph_leak(RuleContext& it, const Growth& growth, const GraphLeak& leak) {
  const Moment& stored = it.heap[growth.second].added;
  const bool keeps_activations = leak.graph.fate == GraphFate::Activations;
  const BackwardPass* backward = leak.graph.backward;
  FindingBuilder draft =
      it.report(stored, leak.severity, keeps_activations ? Impact::Unbounded : Impact::GraphOnly);
  draft.held_by(HolderKind::Slot)
      .says("{} keeps every step's {}", it.holder(growth.second),
            !keeps_activations    ? "graph nodes"
            : backward == nullptr ? "graph and activations, which no backward frees"
                                  : "graph, with tensors that backward does not free")
      .step(stored.site.location(), growth.is_chain ? "the new value's graph reaches the previous one"
                                                    : "the tensor is stored with its graph");
  if (!growth.is_chain)
    draft.step(it.heap[leak.graph.tensor].born.site.location(), "it is computed here, with gradients on");
  if (backward != nullptr && backward->moment.site.instruction != nullptr) {
    draft.step(backward->moment.site.location(),
               backward->retains_graph ? "this backward retains the graph"
                                       : "this backward frees only the tensors on its own path");
  }
  draft.repeated(it.timeline, stored.scope, growth.loop);
  return draft;
}

}  // namespace torchleak
