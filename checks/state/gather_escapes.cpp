// state-gather-escapes: a gathered parameter's full data outlives the gathering.
#include "checks/edits.h"
#include "checks/rules.h"

namespace torchleak {

namespace {

// Only slices: keeping the whole costs no more than the copy that would replace it.
void inspect_slices(RuleContext& it) {
  for (const auto& [store, gathering] : it.weights.gathered_slices()) {
    const bool is_for_many = store.kind == StoreKind::Entry && it.loops.is_in_any(store.moment.scope) &&
                             it.values.birth(store.holder).time < gathering.began.time;
    it.report(store.moment, is_for_many ? Severity::Warning : Severity::Note, Impact::Bounded)
        .held_by(HolderKind::Result)
        .says(
            "{} keeps a slice of a gathered parameter, so the whole buffer stays after the parameter is "
            "released",
            it.holder(store))
        .step(gathering.began.site.location(), "the parameter is gathered here")
        .step(it.values.birthplace(store.value), "this view shares its storage")
        .step(gathering.ended.site.location(), "this release frees nothing")
        .fix("keep a copy, with `.clone()`")
        .edits(Applicability::Unsafe, call_on_stored(store, ".clone()"));
  }
}

void inspect_unreleased(RuleContext& it) {
  for (const OpenGathering& gathering : it.weights.open_gatherings()) {
    // A function that only gathers leaves releasing to its caller.
    const bool matters = gathering.is_for_all && it.entry.is_program;
    it.report(gathering.moment, matters ? Severity::Warning : Severity::Note, Impact::Bounded)
        .held_by(HolderKind::Result)
        .says("this parameter is gathered and never partitioned again, so its full data stays on every rank")
        .step(gathering.moment.site.location(), "the full data is allocated here")
        .fix("gather in a `with GatheredParameters(...)` block, or call `partition()` in a `finally`");
  }
}

void inspect_managers(RuleContext& it) {
  for (const SkippedRelease& skipped : it.weights.skipped_releases()) {
    const bool is_used = skipped.entered.source != nullptr;
    const Location in_exit = skipped.left.source != nullptr ? skipped.left : skipped.release;
    it.report(skipped.began, is_used ? skipped.entered : in_exit, Severity::Warning, Impact::Bounded)
        .held_by(HolderKind::Result, skipped.began.site.location())
        .says(
            "with {} options, `__exit__` skips the release of what `__enter__` gathered, so the full data "
            "stays on every rank",
            is_used ? "these" : "the default")
        .step(skipped.began.site.location(), "the full data is allocated here")
        .step(skipped.left, "`__exit__` returns here")
        .step(skipped.release, "this release is not reached")
        .fix("release the parameters on every path through `__exit__`");
  }
}

}  // namespace

void inspect_state_gather_escapes(RuleContext& it) {
  inspect_slices(it);
  inspect_unreleased(it);
  inspect_managers(it);
}

}  // namespace torchleak
