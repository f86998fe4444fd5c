// hook-outlives-owner: a hook that holds tensors stays on a module that someone else owns.
#include "checks/hook/collection.h"
#include "checks/rewrites/hook_removal.h"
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
  return hook.is_global ? "registered globally" : "on the caller's module";
}

void report_skipped_removal(RuleContext& it, const Hook& hook, const Path& held, ScopeId call) {
  // Under a top level the exception ends the process. A caller that is not seen may catch it and go on.
  if (it.loops.repeat_reason_of(hook.handle) != RepeatReason::Assumed) return;
  const std::optional<ModelCall> use = it.events.first_model_call(call);
  const bool is_for_one_call = use && !it.loops.is_visible(it.loops.repeating(use->moment.scope));
  it.report(hook.moment, is_for_one_call ? Severity::Warning : Severity::Note, Impact::Bounded)
      .held_by(HolderKind::Callback)
      .says("if the model raises, this hook stays {} and holds {}", place_of(hook), it.end_of(held))
      .steps(it.steps(held))
      .step(hook.removal->site.location(), "an exception skips this removal")
      .fix("remove the hook in a `finally`")
      .edits(Applicability::Unsafe, move_removal_to_finally(hook, it.hooks.all()));
}

void report_unremoved(RuleContext& it, const Hook& hook, const Path& held, bool is_leak) {
  it.report(hook.moment, is_leak ? Severity::Warning : Severity::Note,
            is_leak ? Impact::Unbounded : Impact::Bounded)
      .held_by(HolderKind::Callback)
      .says("this hook stays {} for good, and holds {}", place_of(hook), it.end_of(held))
      .step(hook.moment.site.location(), it.hook_uses.is_handle_stored_in_vain(hook)
                                             ? "the handle is stored, but nothing removes the hook for good"
                                             : "the handle is dropped, so nothing can remove the hook")
      .steps(it.steps(held))
      .fix("keep the handle, and call `handle.remove()` when the hook has done its work")
      .edits(Applicability::Unsafe, add_removal_in_finally(hook, it.hook_uses.first_use_if_removable(hook)));
}

// What shows the hook to be a leak: the tensors in its container, or else the container.
std::optional<Path> kept_by(const RuleContext& it, const Hook& hook, const LeftHook& left) {
  const auto is_extra = [&](ObjectId id) {
    const bool is_later = it.values.is_tensor(id) && it.values.is_bulky(id) &&
                          it.values.birth(id).time > hook.moment.time && !it.weights.is_shared_with_model(id);
    return is_later || is_recorded(it, id) || is_made_in(it, id, left.call);
  };
  const bool is_called_again = it.values.is_borrowed(hook.target) && it.loops.repeating(hook.moment.scope);
  const auto is_no_model = [&](ObjectId id) { return !it.values.is_module(id); };
  if (std::optional<Path> held = it.retention.find_path(hook.callable, is_extra, is_no_model)) {
    // A program's one call that returns nothing, after which the module lies unused, is the whole job.
    const bool may_go_on = !it.entry.is_program || left.has_result || left.is_module_used_again ||
                           it.loops.repeating(hook.moment.scope);
    const bool matters =
        is_called_again || (left.is_handle_kept && may_go_on) || (left.collects && left.is_module_used_again);
    return matters ? held : std::nullopt;
  }
  // Even without tensors, each call adds as many hooks again.
  const bool piles_up = is_called_again && left.is_handle_kept && !it.events.steps_an_optimizer(left.call);
  return piles_up ? std::optional(left.to_container) : std::nullopt;
}

bool is_reported_as_growth(const RuleContext& it, const Hook& hook) {
  return std::ranges::any_of(it.growths.all(), [&](const Growth& growth) {
    if (!growth.is_in_hook) return false;
    const std::optional<Hook> running = it.hooks.running_in(growth.first.moment.scope).hook;
    return running && running->moment.site == hook.moment.site && collected_by_hook(it, growth);
  });
}

bool is_record_cleared(const RuleContext& it, const Path& held) {
  return std::ranges::any_of(held.edges, [&](auto id) {
    const Store store = it.stores.at(id);
    return store.kind == StoreKind::Attribute && it.resets.is_reset_out_of_sight(store);
  });
}

// A function that installs a hook for good is doing its job. One that has already used the hook is not, and
// neither is an object that its own hook keeps alive. `recorders` are the objects reported so far.
void inspect_on_borrowed_module(RuleContext& it, const Hook& hook, std::vector<ObjectId>& recorders) {
  const ScopeId call = it.scopes.call_around(hook.moment.scope);
  if (!call) return;
  const bool is_temporary = it.events.calls_a_model(call) || it.events.trains(call);
  const auto is_extra = [&](ObjectId id) {
    return is_recorded(it, id) || (is_temporary && is_made_in(it, id, call)) ||
           (hook.is_global && it.values.is_heavy(id));
  };
  const std::optional<Path> held = it.retention.find_path(hook.callable, is_extra);
  // Further away lies an engine's own state, which lasts as long as the model does.
  if (!held || (!hook.is_global && it.retention.instances_on(*held).size() > 1)) return;
  if (it.hooks.is_removal_skipped_on_error(hook)) report_skipped_removal(it, hook, *held, call);
  // With its handle at hand and its record cleared between uses, the hook is meant to stay.
  const bool is_removable = it.retention.was_handed_on(hook.handle) &&
                            (!it.hook_uses.is_handle_stored_in_vain(hook) || is_record_cleared(it, *held));
  if (hook.removal != nullptr || is_removable || is_reported_as_growth(it, hook)) return;

  const std::vector<ObjectId> holders = it.retention.holders_on(
      *held, [&](ObjectId id) { return it.values.is_plain_instance(id) && !it.values.is_borrowed(id); });
  // A module that hooks a part of the model which it wraps lasts as long as that model.
  if (it.scopes.is_in_constructor(hook.moment.scope, {}) && it.hook_uses.is_set_by_a_module(hook) &&
      !is_temporary)
    return;
  if (!holders.empty()) {
    if (std::ranges::count(recorders, holders.front()) > 0) return;
    recorders.push_back(holders.front());
  }
  const ScopeId loop = it.loops.repeating(hook.moment.scope);
  // A recorder that overwrites its record costs one batch, so it takes many of them to matter.
  const bool adds_up =
      holders.empty() ? is_temporary : it.hook_uses.appends(hook) || it.loops.is_visible(loop);
  report_unremoved(it, hook, *held, loop && adds_up);
}

// A manager that is written as a generator, or a loop that catches errors and goes on, shows that one can
// come.
bool inspect_unprotected_removal(RuleContext& it, const Hook& hook) {
  if (const std::optional<Moment> clean_up = it.hook_uses.unprotected_clean_up(hook)) {
    it.report(*clean_up, Severity::Warning, Impact::Bounded)
        .says(
            "if the model raises, this is skipped, and the caller's hooks stay on the model with all that "
            "they hold")
        .step(hook.moment.site.location(), "a hook is registered here")
        .fix("remove the hooks in a `finally`");
    return true;
  }
  if (hook.removal == nullptr || it.hooks.is_removal_protected(hook)) return false;
  const ScopeId loop = it.hook_uses.loop_that_catches(hook);
  const bool is_manager =
      it.hook_uses.spans_a_yield(hook) && it.values.is_borrowed(hook.target) && it.hook_uses.appends(hook);
  const auto is_new = [&](ObjectId id) { return is_recorded(it, id) || is_made_in(it, id, loop); };
  const std::optional<Path> held = loop ? it.retention.find_own(hook.callable, is_new) : std::nullopt;
  if (!held && !is_manager) return false;
  FindingBuilder draft = it.report(hook.moment, Severity::Warning, Impact::Unbounded);
  draft.held_by(HolderKind::Callback)
      .says("after an exception, this hook stays on the module and {}",
            held ? "holds " + it.end_of(*held) : "goes on storing tensors")
      .step(hook.removal->site.location(), "an exception skips this removal")
      .steps(it.steps_to_loop(hook.moment.scope, loop))
      .fix("remove the hook in a `finally`")
      .edits(Applicability::Unsafe, move_removal_to_finally(hook, it.hooks.all()));
  return true;
}

void inspect_missing_handles(RuleContext& it) {
  for (const auto& [call, removal, registration] : it.missing_handles.all()) {
    it.report(call, Severity::Warning, Impact::Unbounded)
        .says(
            "{} returns no handle, so its hook is never removed, and stays on the model with all that it "
            "holds",
            callee_of(call.site))
        .step(registration.location(), "the hook is registered here")
        .step(removal, "this gets `None` in place of a handle, so it removes nothing")
        .fix(
            "return the handle from the helper, or remove the hook with the method that the helper's class "
            "has for that");
  }
}

}  // namespace

void inspect_hook_outlives_owner(RuleContext& it) {
  inspect_missing_handles(it);
  std::vector<ObjectId> recorders;
  for (const Hook& hook : it.hooks.all()) {
    if (hook.is_implied || inspect_unprotected_removal(it, hook)) continue;
    const std::optional<LeftHook> left = it.hook_uses.left_behind(hook);
    if (const std::optional<Path> held = left ? kept_by(it, hook, *left) : std::nullopt) {
      if (!is_reported_as_growth(it, hook)) report_unremoved(it, hook, *held, /*is_leak=*/true);
    } else if (hook.is_global || (it.values.is_module(hook.target) && it.values.is_borrowed(hook.target))) {
      inspect_on_borrowed_module(it, hook, recorders);
    }
  }
}

}  // namespace torchleak
