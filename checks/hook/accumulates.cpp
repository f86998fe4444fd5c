// hook-accumulates: a hook collects tensors that nothing takes away.
#include "checks/rules.h"

namespace torchleak {

void inspect_hook_accumulates(RuleContext& it) {
  for (const Growth& growth : it.growths()) {
    const Edge& store = it.heap[growth.first];
    if (store.kind != EdgeKind::Element || growth.is_chain || !it.is_in_hook(growth) ||
        !it.is_step_loop(growth.loop))
      continue;
    const auto is_from_this_step = [&](ObjectId id) {
      return it.is_born_in(id, growth.loop) && it.heap[id].kind == ObjectKind::Tensor &&
             (it.is_bulky(id) || it.has_graph(id));
    };
    const std::optional<Path> path = it.find_path(growth.kept, is_from_this_step);
    if (!path || !it.is_born_in(growth.kept, growth.loop) || it.may_be_drained(growth)) continue;
    // Detached features collected over one pass of the data are what the program is for.
    const bool is_attached = it.has_graph(path->end);
    if (it.is_visible(growth.loop) && !it.trains(growth.loop) && !is_attached) continue;
    const std::optional<KeptGraph> graph = it.kept_graph(growth);
    if (graph && graph->fate == GraphFate::Needed && it.backward_through(graph->tensor) != nullptr &&
        graph->backward == nullptr)
      continue;

    const bool is_bulky = it.is_bulky(path->end) || (graph && graph->fate == GraphFate::Activations);
    const ScopeId fired = it.timeline.enclosing(store.added.scope, ScopeKind::Hook);
    Severity severity = is_bulky ? it.severity_of_growth(growth.loop) : Severity::Warning;
    // A hook whose handle is kept may be there for a single pass, unless a loop is seen to outlast it.
    const auto hook =
        std::ranges::find(it.run.registrations, it.timeline[fired].subject, &Registration::callable);
    const bool is_removable = hook != it.run.registrations.end() && it.was_handed_on(hook->handle);
    if (is_removable && (!it.is_visible(growth.loop) || it.is_born_in(hook->handle, growth.loop)))
      severity = Severity::Note;
    it.report(store.added, severity, is_bulky ? Impact::Unbounded : Impact::GraphOnly)
        .held_by(HolderKind::Slot)
        .says("{} gains a tensor{} each time this hook runs, and nothing empties it", it.holder(growth.first),
              is_attached ? " and its graph" : "")
        .step(store.added.site.location(), "the hook stores the tensor")
        .step(it.timeline[fired].location, "the hook is registered here")
        .repeated(it.timeline, fired, growth.loop)
        .fix("clear {} after each step, or store only a number, as in `tensor.norm().item()`",
             it.holder(growth.first));
  }
}

}  // namespace torchleak
