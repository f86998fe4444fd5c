// graph-overstays: one graph is kept, or built, for nothing.
#include "analysis/python/words.h"
#include "checks/edits.h"
#include "checks/rules.h"

namespace torchleak {

namespace {

void inspect_retained(RuleContext& it) {
  for (const BackwardPass& backward : it.run.backward_passes) {
    if (!backward.retains_graph || backward.creates_graph) continue;
    const auto reuses_it = [&](const BackwardPass& later) {
      return later.moment.time > backward.moment.time &&
             std::ranges::any_of(backward.reached,
                                 [&](ObjectId id) { return later.reaches(id) && it.has_graph(id); });
    };
    const ScopeId loop = it.timeline[backward.moment.scope].loop;
    // In a loop over the outputs of one graph, the next pass reuses it.
    const auto is_older = [&](ObjectId id) { return it.has_graph(id) && !it.is_born_in(id, loop); };
    if (std::ranges::any_of(it.run.backward_passes, reuses_it) ||
        (loop && std::ranges::any_of(backward.reached, is_older)))
      continue;
    // The last pass of a loop has no later one to show the reuse.
    if (it.timeline.is_in_second_pass(backward.moment.scope) || !backward.fills_grad_fields) continue;
    it.report(backward.moment, Severity::Note, Impact::Bounded)
        .says(
            "`retain_graph` keeps this step's activations through the next forward pass, and no visible "
            "backward needs them")
        .step(backward.moment.site.location(), "the saved tensors are not freed here")
        .repeated(it.timeline, backward.moment.scope, it.repetition_of(backward.moment.scope))
        .fix("drop `retain_graph=True`")
        .edits(Applicability::Unsafe, remove_keyword(backward.moment.site, words::kRetainGraph));
  }
}

void inspect_evaluation(RuleContext& it) {
  for (const Event& call : it.run.events) {
    if (call.kind != EventKind::ModuleCall || !call.other ||
        it.timeline.enclosing(call.moment.scope, ScopeKind::Forward))
      continue;
    const ScopeId loop = it.repetition_of(call.moment.scope);
    if (!it.is_visible(loop) || it.trains(loop)) continue;
    if (!call.result || !it.has_graph(call.result) || it.backward_through(call.result) != nullptr) continue;
    it.report(call.moment, Severity::Note, Impact::Bounded)
        .held_by(HolderKind::Graph)
        .says(
            "the model is in `eval()` mode, but gradients are on: each call builds a graph that no visible "
            "backward uses")
        .step(call.moment.site.location(), "the activations are saved here")
        .repeated(it.timeline, call.moment.scope, loop)
        .fix("run the evaluation under `torch.no_grad()`");
  }
}

void inspect_stored_outputs(RuleContext& it) {
  for (size_t index = 0; index < it.heap.edge_count(); ++index) {
    const EdgeId id(index);
    const Edge& store = it.heap[id];
    if ((store.kind != EdgeKind::Field && store.kind != EdgeKind::Element) || store.grows ||
        store.last_drop || store.is_assumed)
      continue;
    if (it.heap[store.to].kind != ObjectKind::Tensor || it.heap[store.from].kind == ObjectKind::Tuple ||
        it.heap[store.from].kind == ObjectKind::Context)
      continue;
    const ScopeId forward = it.timeline.enclosing(store.added.scope, ScopeKind::Forward);
    const ScopeId loop = forward ? it.repetition_of(forward) : ScopeId();
    if (!it.is_visible(loop) || it.trains(loop) || it.is_born_in(store.from, loop) || !it.has_graph(store.to))
      continue;
    it.report(store.added, Severity::Note, Impact::Bounded)
        .held_by(HolderKind::Slot)
        .says("{} keeps the last output with its whole graph, which no visible backward frees", it.holder(id))
        .step(store.added.site.location(), "the output is stored here")
        .repeated(it.timeline, store.added.scope, loop)
        .fix("store it detached")
        .edits(Applicability::Unsafe, call_on(store.added.site, stored_operand(store), ".detach()"));
  }
}

}  // namespace

void inspect_graph_overstays(RuleContext& it) {
  inspect_retained(it);
  inspect_evaluation(it);
  inspect_stored_outputs(it);
}

}  // namespace torchleak
