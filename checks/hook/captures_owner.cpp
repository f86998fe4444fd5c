// hook-captures-owner: a hook holds the object that holds the hooked parameter, node or module.
#include "checks/rules.h"

namespace torchleak {

void inspect_hook_captures_owner(RuleContext& it) {
  for (const Registration& hook : it.run.registrations) {
    if (hook.is_implied || it.heap.first_drop(hook.edge) != nullptr) continue;
    const Object& target = it.heap[hook.target];
    const bool is_in_autograd = target.has(Trait::Accumulator) || hook.kind == Effect::PostAccumulateHook;
    if (!is_in_autograd && target.kind != ObjectKind::Module && !target.has(Trait::Parameter)) continue;
    std::optional<Path> path = it.find_path(hook.callable, [&](ObjectId id) { return id == hook.target; });
    if (!path) continue;

    ObjectId owner = hook.target;
    for (auto id = path->edges.rbegin(); id != path->edges.rend(); ++id) {
      if (it.heap[it.heap[*id].from].is_instance()) owner = it.heap[*id].from;
    }
    Severity severity =
        is_in_autograd ? it.severity_of_lasting_cycle(owner) : it.severity_of_collectable_cycle(owner);
    // Whoever has the handle can break the cycle. A hook that holds just its own parameter holds no owner.
    if (it.was_handed_on(hook.handle) || (owner == hook.target && target.kind != ObjectKind::Module))
      severity = Severity::Note;

    it.report(hook.moment, severity, is_in_autograd ? Impact::Unbounded : Impact::UntilGc)
        .held_by(HolderKind::Callback)
        .says("{} holds {}, which holds what the hook is on: once dropped, it {}", it.name(hook.callable),
              it.name(owner),
              hook.kind == Effect::PostAccumulateHook ? "is never freed"
              : is_in_autograd
                  ? "stays in a cycle through autograd, which the garbage collector cannot always free"
                  : "stays until the garbage collector runs")
        .step(hook.moment.site.location(), "the hook is registered here")
        .steps(it.steps(*path))
        .repeated(it.timeline, hook.moment.scope, it.repetition_of(it.heap[owner].born.scope))
        .fix(
            "keep the handle and call `remove()` on teardown, or let the hook reach its owner through "
            "`weakref.ref`");
  }
}

}  // namespace torchleak
