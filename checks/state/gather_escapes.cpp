// state-gather-escapes: a gathered parameter's full data outlives the gathering.
#include "checks/edits.h"
#include "checks/rules.h"

namespace torchleak {

namespace {

void inspect_parts(RuleContext& it) {
  for (size_t index = 0; index < it.heap.edge_count(); ++index) {
    const EdgeId id(index);
    const Edge& store = it.heap[id];
    const Object& part = it.heap[store.to];
    // Keeping the whole costs no more than the copy that would replace it.
    if (!part.traits.has_any({Trait::Part, Trait::Sliced}) || part.has(Trait::MaybeCopied)) continue;
    if ((store.kind != EdgeKind::Field && store.kind != EdgeKind::Element) ||
        it.heap[store.from].kind == ObjectKind::Tuple)
      continue;
    const std::optional<Gathering> gathering = it.gathering_of(store.to);
    const Moment* dropped = it.heap.first_drop(id);
    if (!gathering || (dropped != nullptr && dropped->time < gathering->ended->moment.time)) continue;
    const bool is_for_many = store.kind == EdgeKind::Element && it.timeline[store.added.scope].loop &&
                             it.heap[store.from].born.time < gathering->began->moment.time;
    it.report(store.added, is_for_many ? Severity::Warning : Severity::Note, Impact::Bounded)
        .held_by(HolderKind::Result)
        .says("{} keeps a slice of a gathered parameter, which pins the whole buffer after it is released",
              it.holder(id))
        .step(gathering->began->moment.site.location(), "the parameter is gathered here")
        .step(part.born.site.location(), "this view shares its storage")
        .step(gathering->ended->moment.site.location(), "this release frees nothing")
        .fix("keep a copy, with `.clone()`")
        .edits(Applicability::Unsafe, call_on(store.added.site, stored_operand(store), ".clone()"));
  }
}

void inspect_unreleased(RuleContext& it) {
  for (const Event& began : it.run.events) {
    // Assigning to `.data` is not always a gathering. A function that only gathers leaves releasing to its
    // caller.
    if (began.kind != EventKind::GatherBegan || began.other) continue;
    const auto is_release = [&](const Event& event) {
      return event.kind == EventKind::GatherEnded && event.moment.time > began.moment.time;
    };
    if (std::ranges::any_of(it.run.events, is_release)) continue;
    const bool is_for_all =
        it.heap[began.subject].has(Trait::Assumed) && it.timeline[began.moment.scope].loop;
    it.report(began.moment, is_for_all && it.is_program() ? Severity::Warning : Severity::Note,
              Impact::Bounded)
        .held_by(HolderKind::Result)
        .says("this parameter is gathered and never partitioned again, so its full data stays on every rank")
        .step(began.moment.site.location(), "the full data is allocated here")
        .fix("gather in a `with GatheredParameters(...)` block, or call `partition()` in a `finally`");
  }
}

}  // namespace

void inspect_state_gather_escapes(RuleContext& it) {
  if (it.first_event(EventKind::GatherBegan, Timeline::kRoot) == nullptr) return;
  inspect_parts(it);
  inspect_unreleased(it);
}

}  // namespace torchleak
