// hook-pack-keeps-tensor: a saved-tensor pack hook returns its argument.
#include "checks/edits.h"
#include "checks/rules.h"

namespace torchleak {

void inspect_hook_pack_keeps_tensor(RuleContext& it) {
  for (const Event& packed : it.run.events) {
    if (packed.kind != EventKind::Packed) continue;
    const auto is_the_tensor = [&](ObjectId id) {
      return it.heap[id].may_be_tensor() && id == packed.subject;
    };
    if (!it.holds(packed.other, is_the_tensor)) continue;
    const auto returned = std::ranges::find_if(it.run.events, [&](const Event& event) {
      return event.kind == EventKind::Returned && event.subject == packed.subject;
    });
    const bool is_direct = returned != it.run.events.end();
    const Site site = is_direct ? returned->moment.site : packed.moment.site;

    // Backward releases saved tensors, which breaks the cycle.
    const ScopeId loop = it.repetition_of(packed.moment.scope);
    const Event* work = loop ? it.first_event(EventKind::ModuleCall, loop) : nullptr;
    const bool never_released = it.is_visible(loop) && it.is_program() && it.run.backward_passes.empty() &&
                                work != nullptr && work->result && it.has_graph(work->result) &&
                                !it.may_be_backpropagated_elsewhere(work->result);
    it.report(packed.moment, site.location(), never_released ? Severity::Error : Severity::Note,
              never_released ? Impact::Unbounded : Impact::Bounded)
        .held_by(HolderKind::Callback)
        .says(
            "this pack hook returns the tensor that it was given, so a saved output holds its own graph "
            "node: {}",
            never_released ? "backward never runs to break that cycle"
                           : "the graph leaks whenever backward does not run")
        .step(site.location(), "the graph node keeps what the hook returns")
        .step(packed.moment.site.location(), "the hook is installed here")
        .repeated(it.timeline, packed.moment.scope, loop)
        .fix("return `tensor.detach()`; autograd restores the history on unpacking")
        .edits(Applicability::Unsafe, is_direct && packed.other == packed.subject
                                          ? call_on(site, stored_operand(site), ".detach()")
                                          : std::vector<Edit>());
  }
}

}  // namespace torchleak
