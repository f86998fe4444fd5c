// graph-create-graph: `backward(create_graph=True)` ties each leaf to its own gradient's graph.
#include "checks/rules.h"

namespace torchleak {

void inspect_graph_create_graph(RuleContext& it) {
  for (const BackwardPass& backward : it.backward.passes()) {
    if (!backward.creates_graph || !backward.fills_grad_fields) continue;
    const ScopeId loop = it.loops.repeating(backward.moment.scope);
    const ObjectId leaf = it.backward.fresh_leaf(backward, loop);
    // Without a visible loop, whoever calls this is expected to reset the gradients. So may a call that is
    // not followed.
    const bool is_never_reset = it.loops.is_visible(loop) && !it.events.resets_gradients(loop) &&
                                !it.events.steps_an_optimizer(loop) && it.loops.reruns_a_model(loop);
    const bool grows = leaf || is_never_reset;
    FindingBuilder draft = it.report(backward.moment, grows ? it.severity_of_growth(loop) : Severity::Note,
                                     grows ? Impact::Unbounded : Impact::Bounded);
    draft.held_by(HolderKind::LeafGradients)
        .says(
            "`create_graph=True` gives each `.grad` a graph that refers back to its tensor, a reference "
            "cycle: {}",
            leaf             ? fmt::format("{} is made anew each time, and never freed", it.name(leaf))
            : is_never_reset ? "nothing resets the gradients, so every step's graph stays"
                             : "the last graph stays until the gradients are set to `None`")
        .step(backward.moment.site.location(), "the gradients get their graph here")
        .fix("use `torch.autograd.grad(..., create_graph=True)`, or set every `.grad` to `None` after use");
    if (leaf) draft.step(it.values.birthplace(leaf), "a new leaf is made here");
    draft.steps(it.steps_to_loop(backward.moment.scope, loop));
  }
}

}  // namespace torchleak
