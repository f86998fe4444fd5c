// closure-escapes: a callable over tensors or a model is handed to something that lasts.
#include "checks/rules.h"

namespace torchleak {

namespace {

void inspect_registries(RuleContext& it) {
  for (const Event& kept : it.run.events) {
    if (kept.kind != EventKind::CallbackKept) continue;
    const auto is_this = [&](ObjectId id) { return id == kept.subject; };
    bool is_registered = false;
    for (const EdgeId id : it.heap.into(kept.subject))
      is_registered |= it.heap[id].from == kept.other && !it.heap[id].last_drop;
    const std::optional<Path> held = it.find_path(kept.subject, [&](ObjectId id) { return it.is_bulky(id); });
    if (!is_registered || !held) continue;

    const auto finalizer = std::ranges::find_if(it.run.events, [&](const Event& event) {
      return event.kind == EventKind::FinalizerSet && is_this(event.subject);
    });
    const bool is_finalizer = finalizer != it.run.events.end();
    // Releasing tensors when something else dies is what a finalizer is for.
    if (is_finalizer && !it.holds(kept.subject, [&](ObjectId id) { return id == finalizer->other; }))
      continue;
    const Effect effect = it.heap[kept.other].api->effect;
    const std::optional<RepeatReason> reason = it.repeat_reason_of(held->end);
    // A signal has one handler, a thread usually ends, and an exit handler usually belongs to a singleton.
    Severity severity = Severity::Note;
    if (is_finalizer && reason) severity = Severity::Warning;
    if ((is_finalizer || effect == Effect::KeepCallback) && reason == RepeatReason::Visible)
      severity = Severity::Error;

    it.report(kept.moment, severity, severity == Severity::Note ? Impact::Bounded : Impact::Unbounded)
        .held_by(HolderKind::Callback)
        .says("{} holds {}, and with it {}, {}", it.name(kept.other), it.name(kept.subject), it.end_of(*held),
              is_finalizer               ? "so the object that it waits for never dies"
              : effect == Effect::Thread ? "for as long as the thread runs"
                                         : "until the process ends")
        .steps(it.steps(*held))
        .step(kept.moment.site.location(), "the callback is registered here")
        .repeated(it.timeline, kept.moment.scope, it.repetition_of(kept.moment.scope))
        .fix("{}",
             is_finalizer
                 ? "give the finalizer only what it must release, never the object or its methods"
                 : "unregister the callback on teardown, or let it reach the object through `weakref.ref`");
  }
}

void inspect_growing_lists(RuleContext& it) {
  for (const Growth& growth : it.growths()) {
    const Edge& store = it.heap[growth.first];
    if (store.kind != EdgeKind::Element || !it.heap[growth.kept].is_callable() ||
        it.heap[store.from].kind == ObjectKind::Registry)
      continue;
    const auto is_per_step = [&](ObjectId id) {
      return it.is_born_in(id, growth.loop) && (it.is_bulky(id) || it.has_graph(id));
    };
    const std::optional<Path> held =
        it.find_path(growth.kept, is_per_step, [&](ObjectId id) { return it.is_born_in(id, growth.loop); });
    if (!held || !it.is_step_loop(growth.loop) || it.may_be_drained(growth)) continue;
    const bool is_bulky = it.is_bulky(held->end);
    it.report(store.added, is_bulky ? it.severity_of_growth(growth.loop) : Severity::Warning,
              is_bulky ? Impact::Unbounded : Impact::GraphOnly)
        .held_by(HolderKind::Slot)
        .says("{} gains a closure on every step, and each keeps that step's {}", it.holder(growth.first),
              it.end_of(*held))
        .steps(it.steps(*held))
        .repeated(it.timeline, store.added.scope, growth.loop)
        .fix("compute the number that the closure needs now, and capture only that");
  }
}

void inspect_attributes(RuleContext& it) {
  for (const Event& made : it.run.events) {
    if (made.kind != EventKind::ClosureMade || !it.timeline.enclosing(made.moment.scope, ScopeKind::Forward))
      continue;
    for (const EdgeId id : it.heap.into(made.subject)) {
      const Edge& store = it.heap[id];
      if (store.kind != EdgeKind::Field || store.last_drop || it.heap[store.from].kind != ObjectKind::Module)
        continue;
      const auto held = it.find_path(made.subject, [&](ObjectId tensor) {
        return it.has_graph(tensor) && !it.heap[tensor].has(Trait::Small);
      });
      if (!held) continue;
      it.report(store.added, Severity::Note, Impact::Bounded)
          .held_by(HolderKind::Callback)
          .says("{} keeps the activation {} until the next call replaces it", it.holder(id), it.end_of(*held))
          .steps(it.steps(*held))
          .fix("compute the number that the closure needs now, and capture only that");
    }
  }
}

}  // namespace

void inspect_closure_escapes(RuleContext& it) {
  inspect_registries(it);
  inspect_growing_lists(it);
  inspect_attributes(it);
}

}  // namespace torchleak
