// hook-registered-repeatedly: each step adds a hook to the same object.
#include "analysis/python/words.h"
#include "checks/rules.h"

namespace torchleak {

namespace {

// Nothing says that unseen callers build the same wrapper around one model twice.
bool is_in_constructor(const RuleContext& it, ScopeId scope, ScopeId loop) {
  if (it.timeline[loop].reason != RepeatReason::Assumed) return false;
  for (; scope != loop; scope = it.timeline[scope].parent) {
    const Code* callee = it.timeline[scope].callee;
    if (callee != nullptr && callee->function->name == words::kInit) return true;
  }
  return false;
}

}  // namespace

void inspect_hook_registered_repeatedly(RuleContext& it) {
  for (const Growth& growth : it.growths()) {
    const auto hook = std::ranges::find(it.run.registrations, growth.first, &Registration::edge);
    if (hook == it.run.registrations.end() || hook->is_implied) continue;
    // A set-up method is called once, whatever its callers might do. One that also runs the model is not.
    const bool is_per_step =
        it.is_step_loop(growth.loop) || (it.timeline[growth.loop].reason == RepeatReason::Assumed &&
                                         it.heap[hook->target].kind == ObjectKind::Registry &&
                                         it.first_event(EventKind::ModuleCall, growth.loop) != nullptr);
    if (!is_per_step || is_in_constructor(it, hook->moment.scope, growth.loop)) continue;
    // A wrapper that swaps parameters in and out hooks a new one each time.
    if (it.heap[hook->target].has(Trait::Parameter) &&
        it.first_event(EventKind::MemberDeleted, growth.loop) != nullptr)
      continue;
    // Removing them all at the end does not stop the growth, but unseen code may remove them sooner.
    const bool is_kept =
        it.is_visible(growth.loop) ? it.is_handed_on(hook->handle) : it.was_handed_on(hook->handle);
    if (is_kept || it.heap.first_drop(hook->edge) != nullptr) continue;

    const auto is_its_own = [&](ObjectId id) { return it.is_bulky(id) && it.is_born_in(id, growth.loop); };
    const std::optional<Path> held = it.find_path(hook->callable, is_its_own);
    FindingBuilder draft =
        it.report(hook->moment, held ? it.severity_of_growth(growth.loop) : Severity::Warning,
                  held ? Impact::Unbounded : Impact::GraphOnly);
    draft.held_by(HolderKind::HookTable)
        .says("every step adds another hook to {} and none is removed{}",
              it.heap[hook->target].kind == ObjectKind::Registry ? "torch's global table"
                                                                 : it.holder(growth.first),
              held ? fmt::format(", each holding its own {}", it.end_of(*held)) : "")
        .step(hook->moment.site.location(), "the handle is dropped")
        .fix("register the hook once, outside the repeated code, or call `handle.remove()` in a `finally`");
    if (held) draft.steps(it.steps(*held));
    draft.repeated(it.timeline, hook->moment.scope, growth.loop);
  }
}

}  // namespace torchleak
