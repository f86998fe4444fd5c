// graph-overstays: one graph is kept, or built, for nothing.
#include "checks/edits.h"
#include "checks/graph/kept_graph.h"
#include "checks/rewrites/gradients.h"
#include "checks/rules.h"

namespace torchleak {

namespace {

void inspect_retained(RuleContext& it) {
  for (const BackwardPass& backward : it.backward.passes()) {
    if (!backward.retains_graph || backward.creates_graph || !backward.fills_grad_fields) continue;
    // The last pass of a loop has no later one to show the reuse.
    if (it.loops.is_in_last_pass(backward.moment.scope) || it.backward.is_graph_reused(backward)) continue;
    // In a loop over the outputs of one graph, the next pass reuses it.
    if (it.backward.reaches_graph_before_loop(backward)) continue;
    // Without a loop in sight, the option is there for the callers. And what another backward of the same
    // step goes through may be hidden.
    const ScopeId loop = it.loops.repeating(backward.moment.scope);
    if (!it.loops.is_visible(loop) || it.backward.is_followed_by_another(backward)) continue;
    // A loop over losses that were handed in builds no graph of its own.
    const auto is_in_this_loop = [&](const ModelCall& call) {
      return it.scopes.is_inside(call.moment.scope, it.loops.around(backward.moment.scope));
    };
    if (!it.entry.is_program && std::ranges::none_of(it.events.model_calls(), is_in_this_loop)) continue;
    it.report(backward.moment, Severity::Note, Impact::Bounded)
        .says(
            "`retain_graph` keeps this step's activations through the next forward pass, and no other "
            "backward in the checked code needs them")
        .step(backward.moment.site.location(), "the saved tensors are not freed here")
        .steps(it.steps_to_loop(backward.moment.scope, loop))
        .fix("drop `retain_graph=True`")
        .edits(Applicability::Unsafe,
               it.backward.may_reach_callers_graph(backward)
                   ? std::vector<Edit>()
                   : remove_keyword(backward.moment.site, it.library_names.retain_graph));
  }
}

void inspect_evaluation(RuleContext& it) {
  std::vector<ScopeId> reported;
  for (const ModelCall& call : it.events.model_calls()) {
    if (!call.is_in_eval_mode || it.scopes.is_in_forward(call.moment.scope)) continue;
    const ScopeId loop = it.loops.repeating(call.moment.scope);
    if (!it.loops.is_visible(loop) || it.events.trains(loop)) continue;
    if (!call.result || !it.graphs.has_graph(call.result) || it.backward.through(call.result) != nullptr)
      continue;
    // One `no_grad` covers every model and every layer that the loop calls.
    if (std::ranges::count(reported, loop) > 0 || it.loops.is_inside_a_model(loop)) continue;
    reported.push_back(loop);
    const auto leaks_here = [&](const Growth& growth) {
      return growth.loop == loop && graph_leak(it, growth);
    };
    if (std::ranges::any_of(it.growths.all(), leaks_here)) continue;

    it.report(call.moment, Severity::Note, Impact::Bounded)
        .held_by(HolderKind::Graph)
        .says(
            "the model is in `eval()` mode, but gradients are on: each call builds a graph that no backward "
            "in the checked code uses")
        .step(call.moment.site.location(), "the activations are saved here")
        .steps(it.steps_to_loop(call.moment.scope, loop))
        .fix("run the evaluation under `torch.no_grad()`")
        .edits(Applicability::Unsafe, without_gradients(it, loop));
  }
}

void inspect_stored_outputs(RuleContext& it) {
  for (const Store& store : it.stores.of_values([&](ObjectId id) { return it.values.is_tensor(id); })) {
    if (store.dropped != nullptr || store.is_assumed || !it.values.is_computed(store.value)) continue;
    // These have rules of their own.
    if (store.grows || it.functions.is_context(store.holder)) continue;
    const ScopeId forward = it.scopes.forward_around(store.moment.scope);
    if (!forward) continue;
    const ScopeId loop = it.loops.repeating(forward);
    if (!it.loops.is_visible(loop) || it.events.trains(loop) || it.loops.is_inside_a_model(loop)) continue;
    if (it.values.is_born_in(store.holder, loop) || !it.graphs.has_graph(store.value)) continue;
    it.report(store.moment, Severity::Note, Impact::Bounded)
        .held_by(HolderKind::Slot)
        .says("{} keeps the last output with its whole graph, which no backward in the checked code frees",
              it.holder(store))
        .step(store.location(), "the output is stored here")
        .steps(it.steps_to_loop(store.moment.scope, loop))
        .fix("store its `.detach()`")
        .edits(Applicability::Unsafe, it.backward.passes().empty() && it.entry.is_program
                                          ? detach_stored(it, store, store.value)
                                          : std::vector<Edit>());
  }
}

}  // namespace

void inspect_graph_overstays(RuleContext& it) {
  inspect_retained(it);
  inspect_evaluation(it);
  inspect_stored_outputs(it);
}

}  // namespace torchleak
