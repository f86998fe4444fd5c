// hook-registered-repeatedly: each step adds a hook to the same object.
#include "checks/rewrites/hook_removal.h"
#include "checks/rules.h"

namespace torchleak {

namespace {

bool is_added_per_step(const RuleContext& it, const Hook& hook, ScopeId loop) {
  if (!it.loops.is_assumed(loop)) return it.loops.is_step_loop(loop);
  // Nothing says that unseen callers build the same wrapper around one model twice, or train it twice.
  if (it.scopes.is_in_constructor(hook.moment.scope, loop) || it.loops.repeats_a_whole_job(loop))
    return false;
  // A set-up method is called once, whatever its callers might do. One that also runs the model is not.
  return it.loops.is_step_loop(loop) || (hook.is_global && it.events.calls_a_model(loop));
}

}  // namespace

void inspect_hook_registered_repeatedly(RuleContext& it) {
  for (const Growth& growth : it.growths.all()) {
    const std::optional<Hook> hook = it.hooks.added_by(growth.first);
    if (!hook || hook->is_implied || !is_added_per_step(it, *hook, growth.loop)) continue;
    // A wrapper that swaps parameters in and out hooks a new one each time.
    if (it.values.is_parameter(hook->target) && it.events.deletes_a_member(growth.loop)) continue;
    // Removing them all at the end does not stop the growth, but unseen code may remove them sooner.
    const bool is_kept = it.loops.is_visible(growth.loop) ? it.retention.is_handed_on(hook->handle)
                                                          : it.retention.was_handed_on(hook->handle);
    // A script's run enters whatever could remove it in time, unless unknown code can get at the handle.
    const bool is_in_sight = it.entry.is_program && it.loops.is_visible(growth.loop) &&
                             !it.resets.is_within_reach_of_unseen_code(hook->handle);
    if (hook->removal != nullptr || (is_kept && !is_in_sight && it.hook_uses.may_be_removed_elsewhere(*hook)))
      continue;
    if (it.hook_uses.is_registered_once(*hook, growth.loop)) continue;

    const auto is_its_own = [&](ObjectId id) {
      return it.values.is_bulky(id) && it.values.is_born_in(id, growth.loop);
    };
    const std::optional<Path> held = it.retention.find_path(hook->callable, is_its_own);
    FindingBuilder draft =
        it.report(hook->moment, held ? it.severity_of_growth(growth.loop) : Severity::Warning,
                  held ? Impact::Unbounded : Impact::GraphOnly);
    draft.held_by(HolderKind::HookTable)
        .says("every step adds another hook to {} and none is removed{}",
              hook->is_global ? "torch's global hooks" : it.holder(growth.first),
              held ? fmt::format(", each holding its own {}", it.end_of(*held)) : "")
        .step(hook->moment.site.location(), "nothing removes this hook")
        .fix("register the hook once, outside the repeated code, or call `handle.remove()` in a `finally`")
        .edits(Applicability::Unsafe,
               add_removal_in_finally(*hook, it.hook_uses.first_use_if_removable(*hook)));
    if (held) draft.steps(it.steps(*held));
    draft.steps(it.steps_to_loop(hook->moment.scope, growth.loop));
  }
}

}  // namespace torchleak
