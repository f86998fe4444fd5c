// hook-outlives-owner: a hook that holds tensors stays on a module that someone else owns.
#include "checks/rules.h"

namespace torchleak {

namespace {

bool is_removal_skipped_on_error(const RuleContext& it, const Registration& hook, const Moment& removal) {
  const ScopeId common = it.timeline.common_ancestor(hook.moment.scope, removal.scope);
  if (it.timeline.enclosing(removal.scope, ScopeKind::Cleanup, common)) return false;
  // Only a hook that is meant for the length of one call.
  const Event* work = it.first_event(EventKind::ModuleCall, it.timeline.enclosing(common, ScopeKind::Call));
  return hook.has_fired && work != nullptr &&
         !it.timeline.enclosing(removal.scope, ScopeKind::Handler, common);
}

}  // namespace

void inspect_hook_outlives_owner(RuleContext& it) {
  for (const Registration& hook : it.run.registrations) {
    const Object& target = it.heap[hook.target];
    const bool is_global = target.kind == ObjectKind::Registry;
    const bool is_borrowed = target.has(Trait::Borrowed) && target.kind == ObjectKind::Module;
    if (hook.is_implied || (!is_global && !is_borrowed)) continue;
    const ScopeId call = it.timeline.enclosing(hook.moment.scope, ScopeKind::Call);
    if (!call) continue;
    const bool is_temporary = it.first_event(EventKind::ModuleCall, call) != nullptr || it.trains(call);
    const auto is_extra = [&](ObjectId id) {
      const Object& object = it.heap[id];
      const bool is_tensor =
          object.kind == ObjectKind::Tensor || object.has(Trait::Gradient) || it.has_graph(id);
      const bool is_recorded = is_tensor && !object.has(Trait::Small) &&
                               (it.heap.origin_with(id, Trait::Gradient) ||
                                it.timeline.enclosing(object.born.scope, ScopeKind::Forward));
      const bool is_made_for_it = object.kind == ObjectKind::Tensor && it.is_bulky(id) &&
                                  it.is_born_in(id, call) &&
                                  !object.traits.has_any({Trait::Borrowed, Trait::Parameter, Trait::Weight});
      return is_recorded || (is_made_for_it && is_temporary) || (is_global && it.is_heavy(id));
    };
    const std::optional<Path> held = it.find_path(hook.callable, is_extra);
    const auto is_in_instance = [&](EdgeId id) { return it.heap[it.heap[id].from].is_instance(); };
    // Further away lies an engine's own state, which lasts as long as the model does.
    if (!held || (!is_global && std::ranges::count_if(held->edges, is_in_instance) > 1)) continue;
    const std::string place = is_global ? "in torch's global table" : "on the caller's module";

    if (const Moment* removal = it.heap.first_drop(hook.edge)) {
      if (!is_removal_skipped_on_error(it, hook, *removal)) continue;
      // In a script the exception ends the process. A library's caller may catch it and go on.
      const bool is_in_package =
          hook.moment.site.code->package->name.text().find('.') != std::string_view::npos;
      const Event* use = it.first_event(EventKind::ModuleCall, call);
      const bool is_for_one_call = use != nullptr && !it.is_visible(it.repetition_of(use->moment.scope));
      it.report(hook.moment,
                is_in_package && is_for_one_call && it.repeat_reason_of(hook.handle) == RepeatReason::Assumed
                    ? Severity::Warning
                    : Severity::Note,
                Impact::Bounded)
          .held_by(HolderKind::Callback)
          .says("if the model raises, this hook stays {} and holds {}", place, it.end_of(*held))
          .steps(it.steps(*held))
          .step(removal->site.location(), "an exception skips this removal")
          .fix("remove the hook in a `finally`");
      continue;
    }
    if (it.was_handed_on(hook.handle)) continue;
    // A function that installs a hook for good is doing its job. One that has already used the hook is not,
    // and neither is an object that its own hook keeps alive.
    const auto is_recorder = [&](EdgeId id) {
      const Object& holder = it.heap[it.heap[id].from];
      return holder.kind == ObjectKind::Instance && !holder.has(Trait::Borrowed);
    };
    const bool is_repeated = static_cast<bool>(it.repetition_of(hook.moment.scope));
    const bool is_leak = is_repeated && (is_temporary || std::ranges::any_of(held->edges, is_recorder));
    it.report(hook.moment, is_leak ? Severity::Warning : Severity::Note,
              is_leak ? Impact::Unbounded : Impact::Bounded)
        .held_by(HolderKind::Callback)
        .says("this hook stays {} for good, and holds {}", place, it.end_of(*held))
        .step(hook.moment.site.location(), "the handle is dropped, so nothing can remove the hook")
        .steps(it.steps(*held))
        .fix("keep the handle, and call `handle.remove()` when the hook has done its work");
  }
}

}  // namespace torchleak
