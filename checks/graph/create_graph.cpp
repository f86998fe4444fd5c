// graph-create-graph: `backward(create_graph=True)` ties each leaf to its own gradient's graph.
#include "checks/rules.h"

namespace torchleak {

void inspect_graph_create_graph(RuleContext& it) {
  for (const BackwardPass& backward : it.run.backward_passes) {
    if (!backward.creates_graph || !backward.fills_grad_fields) continue;
    const ScopeId loop = it.repetition_of(backward.moment.scope);
    const auto is_reset = [&](ObjectId leaf) {
      return std::ranges::any_of(it.run.events, [&](const Event& event) {
        return event.kind == EventKind::ZeroGrad && event.subject == leaf;
      });
    };
    const auto leaf = std::ranges::find_if(backward.reached, [&](ObjectId id) {
      return it.heap[id].has(Trait::RequiresGrad) && it.is_born_in(id, loop) && !is_reset(id) &&
             std::ranges::count(it.run.results, id) == 0;
    });
    const bool has_fresh_leaf = leaf != backward.reached.end();
    // Without a visible loop, whoever calls this is expected to reset the gradients. So may a call that is
    // not followed.
    const bool is_never_reset = it.is_visible(loop) && it.first_event(EventKind::ZeroGrad, loop) == nullptr &&
                                it.first_event(EventKind::OptimizerStep, loop) == nullptr &&
                                it.reruns_a_model(loop);
    const bool grows = has_fresh_leaf || is_never_reset;
    FindingBuilder draft = it.report(backward.moment, grows ? it.severity_of_growth(loop) : Severity::Note,
                                     grows ? Impact::Unbounded : Impact::Bounded);
    draft.held_by(HolderKind::LeafGradients)
        .says("`create_graph=True` makes each `.grad` hold a graph that holds its leaf: {}",
              has_fresh_leaf   ? fmt::format("every new {} is never freed", it.name(*leaf))
              : is_never_reset ? "nothing resets the gradients, so every step's graph stays"
                               : "the last graph stays until the gradients are set to `None`")
        .step(backward.moment.site.location(), "the gradients get their graph here")
        .fix("use `torch.autograd.grad(..., create_graph=True)`, or set every `.grad` to `None` after use");
    if (has_fresh_leaf) draft.step(it.heap[*leaf].born.site.location(), "a new leaf is made here");
    draft.repeated(it.timeline, backward.moment.scope, loop);
  }
}

}  // namespace torchleak
