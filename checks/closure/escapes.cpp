// closure-escapes: a callable over tensors or a model is handed to something that lasts.
#include "checks/rules.h"

namespace torchleak {

namespace {

// A signal has one handler, a thread usually ends, and an exit handler usually belongs to a singleton.
Severity severity_of(const RegisteredCallback& callback, std::optional<RepeatReason> reason) {
  if ((callback.is_finalizer || callback.piles_up) && reason == RepeatReason::Visible) return Severity::Error;
  return callback.is_finalizer && reason ? Severity::Warning : Severity::Note;
}

void inspect_registries(RuleContext& it) {
  for (const RegisteredCallback& callback : it.callbacks.registered()) {
    const std::optional<Path> held =
        it.retention.find_path(callback.callable, [&](ObjectId id) { return it.values.is_bulky(id); });
    if (!held) continue;
    // A thread has a task and ends with it, unless it is a part of the object whose constructor starts it.
    if (callback.is_thread && !it.scopes.is_in_constructor(callback.moment.scope, {})) continue;
    // Releasing tensors when something else dies is what a finalizer is for.
    if (callback.is_finalizer && !it.retention.path_between(callback.callable, callback.awaited)) continue;

    const Severity severity = severity_of(callback, it.loops.repeat_reason_of(held->end));
    it.report(callback.moment, severity, severity == Severity::Note ? Impact::Bounded : Impact::Unbounded)
        .held_by(HolderKind::Callback)
        .says("{} holds {}, and with it {}, {}", it.name(callback.table), it.name(callback.callable),
              it.end_of(*held),
              callback.is_finalizer ? "so the object that it should finalize is never freed"
              : callback.is_thread  ? "for as long as the thread runs"
                                    : "until the process ends")
        .steps(it.steps(*held))
        .step(callback.moment.site.location(), "the callback is registered here")
        .steps(it.steps_to_loop(callback.moment.scope, it.loops.repeating(callback.moment.scope)))
        .fix("{}",
             callback.is_finalizer
                 ? "give the finalizer only what it must release, never the object or its methods"
                 : "unregister the callback on teardown, or let it reach the object through `weakref.ref`");
  }
}

void inspect_growing_lists(RuleContext& it) {
  for (const Growth& growth : it.growths.all()) {
    if (!growth.adds_entries() || growth.is_in_library) continue;
    if (!it.retention.find_own(growth.kept,
                               [&](ObjectId id) {
                                 return it.values.is_callable(id) && it.values.is_born_in(id, growth.loop);
                               }) ||
        it.kept_graphs.of(growth))
      continue;
    const auto is_new = [&](ObjectId id) { return it.values.is_born_in(id, growth.loop); };
    const auto is_per_step = [&](ObjectId id) { return is_new(id) && it.values.is_costly(id); };
    const std::optional<Path> held = it.retention.find_path(growth.kept, is_per_step, is_new);
    if (!held || !it.loops.is_step_loop(growth.loop) || it.resets.may_be_drained(growth)) continue;

    // What a hook collects has a rule of its own.
    if (growth.is_in_hook) continue;
    const BackwardPass* backward = it.backward.through(held->end);
    if (backward != nullptr && !it.scopes.is_inside(backward->moment.scope, growth.pass)) continue;
    const bool is_bulky = it.values.is_bulky(held->end);
    it.report(growth.first.moment, is_bulky ? it.severity_of_growth(growth.loop) : Severity::Warning,
              is_bulky ? Impact::Unbounded : Impact::GraphOnly)
        .held_by(HolderKind::Slot)
        .says("{} gains a closure on every step, and each keeps that step's {}", it.holder(growth.first),
              it.end_of(*held))
        .steps(it.steps(*held))
        .steps(it.steps_to_loop(growth.first.moment.scope, growth.loop))
        .fix("compute the number that the closure needs now, and capture only that");
  }
}

void inspect_attributes(RuleContext& it) {
  for (const Store& store : it.callbacks.closures_on_modules()) {
    const std::optional<Path> held =
        it.retention.find_path(store.value, [&](ObjectId id) { return it.graphs.is_activation(id); });
    if (!held) continue;
    it.report(store.moment, Severity::Note, Impact::Bounded)
        .held_by(HolderKind::Callback)
        .says("{} keeps the activation {} until the next call replaces it", it.holder(store),
              it.end_of(*held))
        .steps(it.steps(*held))
        .fix("compute the number that the closure needs now, and capture only that");
  }
}

}  // namespace

void inspect_closure_escapes(RuleContext& it) {
  inspect_registries(it);
  inspect_growing_lists(it);
  inspect_attributes(it);
}

}  // namespace torchleak
