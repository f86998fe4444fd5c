// hook-captures-owner: a hook holds the object that holds the hooked parameter, node or module.
#include "checks/rules.h"

namespace torchleak {

void inspect_hook_captures_owner(RuleContext& it) {
  for (const Hook& hook : it.hooks.all()) {
    if (hook.is_implied || hook.removal != nullptr) continue;
    const bool is_in_autograd = hook.is_on_accumulator || hook.is_post_accumulate;
    const bool is_on_module = it.values.is_module(hook.target);
    if (!is_in_autograd && !is_on_module && !it.values.is_parameter(hook.target)) continue;
    const std::optional<Path> path = it.retention.path_between(hook.callable, hook.target);
    if (!path) continue;

    const std::vector<ObjectId> instances = it.retention.instances_on(*path);
    const ObjectId owner = instances.empty() ? hook.target : instances.front();
    // A hook that holds just its own parameter holds no owner.
    if (owner == hook.target && !is_on_module) continue;
    const Severity severity =
        is_in_autograd ? it.severity_of_lasting_cycle(owner) : it.severity_of_collectable_cycle(owner);
    // A collectable cycle costs nothing while its owner is in use, and whoever has the handle can break it.
    const bool is_removable = it.retention.was_handed_on(hook.handle);
    if (is_removable || (!is_in_autograd && severity == Severity::Note)) continue;

    it.report(hook.moment, severity, is_in_autograd ? Impact::Unbounded : Impact::UntilGc)
        .held_by(HolderKind::Callback)
        .says("{} is a hook that refers back to {}, so after its last use that object {}",
              it.name(hook.callable), it.name(owner),
              hook.is_post_accumulate ? "is never freed"
              : is_in_autograd ? "stays in a reference cycle through autograd, which the garbage collector "
                                 "cannot always free"
                               : "is freed only by the garbage collector")
        .step(hook.moment.site.location(), "the hook is registered here")
        .steps(it.steps(*path))
        .steps(it.steps_to_loop(hook.moment.scope, it.loops.making(owner)))
        .fix(
            "keep the handle and call `remove()` on teardown, or let the hook reach its owner through "
            "`weakref.ref`");
  }
}

}  // namespace torchleak
