// hook-accumulates: a hook collects tensors that nothing takes away.
#include "checks/rules.h"

namespace torchleak {

namespace {

bool is_for_later_backward(const RuleContext& it, const KeptGraph& graph) {
  return graph.fate == GraphFate::Needed && graph.backward == nullptr &&
         it.backward.through(graph.tensor) != nullptr;
}

// A hook whose handle is kept may be there for a single pass, unless a loop is seen to outlast it.
bool may_be_temporary(const RuleContext& it, const Hook& hook, ScopeId loop) {
  return it.retention.was_handed_on(hook.handle) &&
         (!it.loops.is_visible(loop) || it.values.is_born_in(hook.handle, loop));
}

}  // namespace

void inspect_hook_accumulates(RuleContext& it) {
  for (const Growth& growth : it.growths.all()) {
    if (!growth.adds_entries() || !growth.is_in_hook || !it.loops.is_step_loop(growth.loop)) continue;
    if (!it.values.is_born_in(growth.kept, growth.loop)) continue;
    const auto is_from_this_step = [&](ObjectId id) {
      return it.values.is_born_in(id, growth.loop) && it.values.is_tensor(id) && it.values.is_costly(id);
    };
    const std::optional<Path> path = it.retention.find_path(growth.kept, is_from_this_step);
    if (!path || it.resets.may_be_drained(growth)) continue;
    // Detached features collected over one pass of the data are what the program is for.
    const bool is_attached = it.graphs.has_graph(path->end);
    if (it.loops.is_visible(growth.loop) && !it.events.trains(growth.loop) && !is_attached) continue;
    const std::optional<KeptGraph> graph = it.kept_graphs.of(growth);
    if (graph && is_for_later_backward(it, *graph)) continue;

    const bool is_bulky = it.values.is_bulky(path->end) || (graph && graph->fate == GraphFate::Activations);
    const FiredHook fired = it.hooks.running_in(growth.first.moment.scope);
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
