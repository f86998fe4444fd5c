// hook-pack-keeps-tensor: a saved-tensor pack hook returns its argument.
#include "checks/edits.h"
#include "checks/rules.h"

namespace torchleak {

namespace {

bool builds_graphs_without_backward(const RuleContext& it, ScopeId loop) {
  if (!it.loops.is_visible(loop) || !it.entry.is_program || !it.backward.passes().empty()) return false;
  const std::optional<ModelCall> work = it.events.first_model_call(loop);
  return work && work->result && it.graphs.has_graph(work->result) &&
         !it.resets.is_within_reach_of_unseen_code(work->result);
}

}  // namespace

void inspect_hook_pack_keeps_tensor(RuleContext& it) {
  for (const PackHook& hook : it.hooks.pack_hooks()) {
    if (!it.values.may_be_tensor(hook.argument) || !it.retention.path_between(hook.result, hook.argument))
      continue;

    const Site site = hook.returned_at.value_or(hook.moment.site);
    const ScopeId loop = it.loops.repeating(hook.moment.scope);
    // Backward releases saved tensors, which breaks the cycle.
    const bool never_released = builds_graphs_without_backward(it, loop);
    const bool can_detach = hook.returned_at && hook.result == hook.argument;
    it.report(hook.moment, site.location(), never_released ? Severity::Error : Severity::Note,
              never_released ? Impact::Unbounded : Impact::Bounded)
        .held_by(HolderKind::Callback)
        .says(
            "this pack hook returns the tensor that it was given, so a saved output holds its own graph "
            "node: {}",
            never_released ? "backward never runs to break that cycle"
                           : "the graph leaks whenever backward does not run")
        .step(site.location(), "the graph node keeps what the hook returns")
        .step(hook.moment.site.location(), "the hook is installed here")
        .steps(it.steps_to_loop(hook.moment.scope, loop))
        .fix("return `tensor.detach()`; autograd restores the history on unpacking")
        .edits(Applicability::Unsafe, can_detach ? call_on_returned(site, ".detach()") : std::vector<Edit>());
  }
}

}  // namespace torchleak
