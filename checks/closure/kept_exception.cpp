// closure-kept-exception: an exception's traceback keeps the tensors of the frames that it passed through.
#include "checks/edits.h"
#include "checks/rules.h"

namespace torchleak {

namespace {

std::vector<Edit> drop_traceback(const RuleContext& it, const Store& store, const CaughtException& caught) {
  if (!it.exceptions.needs_no_traceback(store, caught)) return {};
  return call_on_stored(store, ".with_traceback(None)");
}

void inspect_collected(RuleContext& it, const CaughtException& caught) {
  for (const Growth& growth : it.growths.all()) {
    if (growth.first.kind != StoreKind::Entry || !it.loops.is_step_loop(growth.loop)) continue;
    if (!it.retention.path_between(growth.kept, caught.exception) || it.resets.may_be_drained(growth))
      continue;
    it.report(growth.first.moment, it.severity_of_growth(growth.loop), Impact::Unbounded)
        .held_by(HolderKind::Exception)
        .says("{} collects exceptions, and each one's traceback keeps the failed step's tensors",
              it.holder(growth.first))
        .step(it.values.birthplace(caught.tensor), "this runs in a frame that the traceback holds")
        .step(it.values.birthplace(caught.exception), "the exception is caught here")
        .steps(it.steps_to_loop(growth.first.moment.scope, growth.loop))
        .fix("store `str(error)` or `traceback.format_exc()`, or drop the exception's traceback")
        .edits(Applicability::Unsafe, drop_traceback(it, growth.first, caught));
  }
}

void inspect_stored(RuleContext& it, const CaughtException& caught) {
  for (const auto& [store, is_cycle] : it.exceptions.stores_of(caught)) {
    // Whoever catches it next decides how long the frames last.
    if (is_cycle && it.exceptions.is_raised_again(store)) continue;
    const ScopeId loop = it.loops.repeating(it.scopes.call_around(caught.moment.scope));
    // With no visible driver, nothing says that the failure happens more than once.
    const bool is_repeated = loop && !it.loops.is_assumed(loop);
    it.report(store.moment, is_cycle && is_repeated ? Severity::Warning : Severity::Note,
              is_cycle ? Impact::UntilGc : Impact::Bounded)
        .held_by(HolderKind::Exception)
        .says("{} keeps the exception, whose traceback holds the failed call's tensors{}", it.holder(store),
              is_cycle ? " and this frame: they stay until the garbage collector runs" : "")
        .step(it.values.birthplace(caught.tensor), "this runs in a frame that the traceback holds")
        .step(caught.moment.site.location(), "the exception is caught here")
        .steps(it.steps_to_loop(store.moment.scope, loop))
        .fix("store `str(error)`, drop the exception's traceback, or set {} to `None` in a `finally`",
             it.holder(store))
        .edits(Applicability::Unsafe, drop_traceback(it, store, caught));
  }
}

void inspect_retry(RuleContext& it, const CaughtException& caught) {
  const std::optional<Retry> retry = it.exceptions.retry_of(caught);
  if (!retry || retry->is_on_host) return;
  it.report(retry->moment, retry->location, caught.is_out_of_memory ? Severity::Warning : Severity::Note,
            Impact::Bounded)
      .held_by(HolderKind::Exception)
      .says(
          "this retry runs inside the handler, where the traceback still holds the failed attempt's tensors")
      .step(retry->first_attempt, "the first attempt fails in here")
      .step(caught.moment.site.location(), "the exception lives until the handler ends")
      .fix("set a flag in the handler, and retry after the `try` statement");
}

}  // namespace

void inspect_closure_kept_exception(RuleContext& it) {
  for (const CaughtException& caught : it.exceptions.caught()) {
    inspect_retry(it, caught);
    if (!caught.tensor) continue;
    inspect_collected(it, caught);
    inspect_stored(it, caught);
  }
}

}  // namespace torchleak
