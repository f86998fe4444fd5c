// closure-on-ctx: an autograd context holds a closure over activations.
#include "checks/rules.h"

namespace torchleak {

void inspect_closure_on_ctx(RuleContext& it) {
  for (const AutogradCall& application : it.run.applications) {
    if (!application.gradients) continue;
    for (const EdgeId id : it.heap.out_of(application.context)) {
      const Edge& store = it.heap[id];
      const ObjectKind kind = it.heap[store.to].kind;
      // Dropping it in `backward` frees it together with the saved tensors. Methods lead to a module's own
      // state.
      if (store.kind != EdgeKind::Field || store.last_drop ||
          (kind != ObjectKind::Function && kind != ObjectKind::Wrapper))
        continue;
      const std::optional<Path> path = it.find_path(
          store.to, [&](ObjectId held) { return it.has_graph(held) && !it.heap[held].has(Trait::Small); });
      const auto is_in_instance = [&](EdgeId edge) { return it.heap[it.heap[edge].from].is_instance(); };
      if (!path || std::ranges::any_of(path->edges, is_in_instance)) continue;

      // One closure keeps one activation, as a tensor on ctx does. In a hook it keeps every layer's.
      const bool is_per_layer =
          static_cast<bool>(it.timeline.enclosing(application.moment.scope, ScopeKind::Hook));
      const bool keeps_output = std::ranges::count(application.outputs, path->end) > 0;
      const ScopeId loop = it.repetition_of(application.moment.scope);
      const bool matters = loop && (is_per_layer || keeps_output || it.is_visible(loop));
      it.report(store.added, matters ? Severity::Warning : Severity::Note,
                keeps_output ? Impact::UntilGc : Impact::Bounded)
          .held_by(HolderKind::Callback)
          .says("{} holds {}, which captures the activation {}: {}", it.holder(id), it.name(store.to),
                it.end_of(*path),
                keeps_output ? "it is the Function's own output, so only the garbage collector frees them"
                             : "backward does not free it, so it lasts into the next step")
          .step(store.added.site.location(), "the graph node keeps the closure")
          .step(it.heap[store.to].born.site.location(), "the closure is made here")
          .steps(it.steps(*path))
          .repeated(it.timeline, store.added.scope, loop)
          .fix("do not capture {} in the closure, or `del` {} at the end of `backward`", it.end_of(*path),
               it.holder(id));
    }
  }
}

}  // namespace torchleak
