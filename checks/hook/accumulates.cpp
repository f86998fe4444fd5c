// hook-accumulates: a hook collects tensors that nothing takes away.
#include "checks/hook/collection.h"
#include "checks/rules.h"

namespace torchleak {

namespace {

// A hook whose handle is kept may be there for a single pass, unless a loop is seen to outlast it.
bool may_be_temporary(const RuleContext& it, const Hook& hook, ScopeId loop) {
  return it.retention.was_handed_on(hook.handle) && !it.hook_uses.is_handle_stored_in_vain(hook) &&
         (!it.loops.is_visible(loop) || it.values.is_born_in(hook.handle, loop));
}

}  // namespace

void inspect_hook_accumulates(RuleContext& it) {
  for (const Growth& growth : it.growths.all()) {
    const std::optional<Path> path = collected_by_hook(it, growth);
    if (!path) continue;

    const bool is_attached = it.graphs.has_graph(path->end);
    const std::optional<KeptGraph> graph = it.kept_graphs.of(growth);
    const bool is_bulky = it.values.is_bulky(path->end) || (graph && graph->fate == GraphFate::Activations);
    const FiredHook fired = it.hooks.running_in(growth.first.moment.scope);
    if (fired.hook && it.hook_uses.is_removed_by_its_user(*fired.hook, growth.loop)) continue;
    Severity severity = is_bulky ? it.severity_of_growth(growth.loop) : Severity::Warning;
    if (fired.hook && may_be_temporary(it, *fired.hook, growth.loop)) severity = Severity::Note;
    it.report(growth.first.moment, severity, is_bulky ? Impact::Unbounded : Impact::GraphOnly)
        .held_by(HolderKind::Slot)
        .says("{} gains a tensor{} each time this hook runs, and nothing empties it", it.holder(growth.first),
              is_attached ? " and its graph" : "")
        .step(growth.first.location(), "the hook stores the tensor")
        .step(fired.registered_at, "the hook is registered here")
        .steps(it.steps_to_loop(fired.scope, growth.loop))
        .fix("clear {} after each step, or store only a number, as in `tensor.norm().item()`",
             it.holder(growth.first));
  }
}

}  // namespace torchleak
