// hook-outlives-owner: a hook that holds tensors stays on a module that someone else owns.
#include "checks/rules.h"

namespace torchleak {

namespace {

// An activation or a gradient.
bool is_recorded(const RuleContext& it, ObjectId id) {
  const bool is_tensor = it.values.is_tensor(id) || it.values.is_gradient(id) || it.graphs.has_graph(id);
  return is_tensor && !it.values.is_small(id) &&
         (it.values.comes_from_gradient(id) || it.scopes.is_in_forward(it.values.birth(id).scope));
}

// A tensor that would not be alive without the call.
bool is_made_in(const RuleContext& it, ObjectId id, ScopeId call) {
  return it.values.is_tensor(id) && it.values.is_bulky(id) && it.values.is_born_in(id, call) &&
         !it.values.is_borrowed(id) && !it.values.is_parameter(id) && !it.weights.is_shared_with_model(id);
}

std::string_view place_of(const Hook& hook) {
  return hook.is_global ? "in torch's global table" : "on the caller's module";
}

void report_skipped_removal(RuleContext& it, const Hook& hook, const Path& held, ScopeId call) {
  const std::optional<ModelCall> use = it.events.first_model_call(call);
  const bool is_for_one_call = use && !it.loops.is_visible(it.loops.repeating(use->moment.scope));
  // Under a top level the exception ends the process. A caller that is not seen may catch it and go on.
  const bool may_go_on = it.loops.repeat_reason_of(hook.handle) == RepeatReason::Assumed;
  it.report(hook.moment, is_for_one_call && may_go_on ? Severity::Warning : Severity::Note, Impact::Bounded)
      .held_by(HolderKind::Callback)
      .says("if the model raises, this hook stays {} and holds {}", place_of(hook), it.end_of(held))
      .steps(it.steps(held))
      .step(hook.removal->site.location(), "an exception skips this removal")
      .fix("remove the hook in a `finally`");
}

void report_dropped_handle(RuleContext& it, const Hook& hook, const Path& held, bool is_temporary) {
  // A function that installs a hook for good is doing its job. One that has already used the hook is not,
  // and neither is an object that its own hook keeps alive.
  const auto is_recorder = [&](ObjectId id) {
    return it.values.is_plain_instance(id) && !it.values.is_borrowed(id);
  };
  const bool is_leak = it.loops.repeating(hook.moment.scope) &&
                       (is_temporary || !it.retention.holders_on(held, is_recorder).empty());
  it.report(hook.moment, is_leak ? Severity::Warning : Severity::Note,
            is_leak ? Impact::Unbounded : Impact::Bounded)
      .held_by(HolderKind::Callback)
      .says("this hook stays {} for good, and holds {}", place_of(hook), it.end_of(held))
      .step(hook.moment.site.location(), "the handle is dropped, so nothing can remove the hook")
      .steps(it.steps(held))
      .fix("keep the handle, and call `handle.remove()` when the hook has done its work");
}

}  // namespace

void inspect_hook_outlives_owner(RuleContext& it) {
  for (const Hook& hook : it.hooks.all()) {
    const bool is_on_borrowed_module = it.values.is_module(hook.target) && it.values.is_borrowed(hook.target);
    if (hook.is_implied || (!hook.is_global && !is_on_borrowed_module)) continue;
    const ScopeId call = it.scopes.call_around(hook.moment.scope);
    if (!call) continue;
    const bool is_temporary = it.events.calls_a_model(call) || it.events.trains(call);
    const auto is_extra = [&](ObjectId id) {
      return is_recorded(it, id) || (is_temporary && is_made_in(it, id, call)) ||
             (hook.is_global && it.values.is_heavy(id));
    };
    const std::optional<Path> held = it.retention.find_path(hook.callable, is_extra);
    // Further away lies an engine's own state, which lasts as long as the model does.
    if (!held || (!hook.is_global && it.retention.instances_on(*held).size() > 1)) continue;

    if (it.hooks.is_removal_skipped_on_error(hook)) {
      report_skipped_removal(it, hook, *held, call);
    } else if (hook.removal == nullptr && !it.retention.was_handed_on(hook.handle)) {
      report_dropped_handle(it, hook, *held, is_temporary);
    }
  }
}

}  // namespace torchleak
