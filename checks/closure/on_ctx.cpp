// closure-on-ctx: an autograd context holds a closure over activations.
#include "checks/rules.h"

namespace torchleak {

namespace {

void inspect_attribute(RuleContext& it, const AutogradCall& call, const Store& store) {
  // Dropping it in `backward` frees it together with the saved tensors.
  if (store.dropped != nullptr || !it.values.is_closure(store.value)) return;
  const std::optional<Path> path =
      it.retention.find_path(store.value, [&](ObjectId id) { return it.graphs.is_activation(id); });
  // What it reaches through an instance is a module's own state.
  if (!path || !it.retention.instances_on(*path).empty()) return;

  // One closure keeps one activation, as a tensor on ctx does. In a hook it keeps every layer's.
  const bool is_per_layer = it.scopes.is_in_hook(call.moment.scope);
  const bool keeps_output = it.functions.is_output(call, path->end);
  const ScopeId loop = it.loops.repeating(call.moment.scope);
  const bool matters = loop && (is_per_layer || keeps_output || it.loops.is_visible(loop));
  it.report(store.moment, matters ? Severity::Warning : Severity::Note,
            keeps_output ? Impact::UntilGc : Impact::Bounded)
      .held_by(HolderKind::Callback)
      .says("{} holds {}, which captures the activation {}: {}", it.holder(store), it.name(store.value),
            it.end_of(*path),
            keeps_output ? "it is the Function's own output, so only the garbage collector frees them"
                         : "backward does not free it, so it lasts into the next step")
      .step(store.location(), "`ctx` keeps the closure as long as the graph lives")
      .step(it.values.birthplace(store.value), "the closure is made here")
      .steps(it.steps(*path))
      .steps(it.steps_to_loop(store.moment.scope, loop))
      .fix("do not capture {} in the closure, or `del` {} at the end of `backward`", it.end_of(*path),
           it.holder(store));
}

}  // namespace

void inspect_closure_on_ctx(RuleContext& it) {
  for (const AutogradCall& call : it.functions.calls()) {
    if (!call.gradients) continue;
    for (const Store& store : it.stores.attributes_of(call.context)) inspect_attribute(it, call, store);
  }
}

}  // namespace torchleak
