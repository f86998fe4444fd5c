// function-keeps-output: an autograd context holds its own output, whose `grad_fn` it is.
#include "analysis/native/survey.h"
#include "checks/edits.h"
#include "checks/rewrites/saved_tensors.h"
#include "checks/rules.h"

namespace torchleak {

namespace {

std::vector<Edit> edits_for(const RuleContext& it, const AutogradCall& call, const KeptOutput& kept) {
  std::vector<Edit> saving = save_for_backward(it.functions.savable(call, kept.store));
  if (!saving.empty()) return saving;
  // In `return ctx.output`, detaching the attribute would detach the output with it. A second derivative
  // needs the graph.
  const bool can_detach = kept.path.empty() && it.functions.is_surely_tensor(call, kept.store.value) &&
                          !it.stores.is_read_back(kept.store) && !it.backward.may_create_graph();
  return can_detach ? call_on_stored(kept.store, ".detach()") : std::vector<Edit>();
}

void report_output(RuleContext& it, const AutogradCall& call, const KeptOutput& kept) {
  const Store& store = kept.store;
  // It may be a handle or indices. A list that `backward` pops from is there to outlive several passes.
  if ((kept.may_lack_graph && !it.values.is_tensor(kept.path.end)) ||
      it.functions.is_emptied_by_backward(call, store))
    return;
  const ScopeId loop = it.loops.repeating(call.moment.scope);
  // The collector can see through a graph node that only one tensor holds.
  const bool is_lasting = kept.is_one_of_several;
  const bool is_cleared = store.dropped != nullptr;
  Severity severity = is_lasting ? it.severity_of_lasting_cycle(call.context) : Severity::Warning;
  if (!loop || (is_cleared && !call.backward_is_assumed) || kept.may_lack_graph) severity = Severity::Note;
  it.report(store.moment, severity, is_lasting ? Impact::Unbounded : Impact::UntilGc)
      .held_by(HolderKind::Slot)
      .says(
          "{} holds the Function's output, whose `grad_fn` is this same context, a reference cycle: {}each "
          "call's graph {}",
          it.holder(store), is_cleared ? "when backward does not run, " : "",
          is_lasting ? "is never freed" : "stays until the garbage collector runs")
      .step(it.values.birthplace(kept.path.end), "the output is made here")
      .step(store.location(), "the context keeps it")
      .steps(it.steps_to_loop(store.moment.scope, loop))
      .fix("use `ctx.save_for_backward`, or store a detached tensor")
      .edits(Applicability::Unsafe, edits_for(it, call, kept));
}

void report_owner(RuleContext& it, const AutogradCall& call, const KeptOwner& kept) {
  // Parameters are swapped in and out under computed names, and the run cannot match the two.
  if (std::ranges::any_of(kept.path.edges, [&](auto id) { return it.stores.at(id).has_computed_name(); }))
    return;
  const ObjectId oldest = it.retention.oldest_on(kept.path, kept.store.value);
  // A long-lived module replaces its output on every call, so only the last one is lost.
  const bool is_long_lived = it.loops.repeat_reason_of(oldest) == RepeatReason::Assumed;
  it.report(kept.store.moment, is_long_lived ? Severity::Note : it.severity_of_lasting_cycle(oldest),
            Impact::Unbounded)
      .held_by(HolderKind::Slot)
      .says(
          "{} refers to {}, whose graph holds the Function's context: this reference cycle runs through C++ "
          "and is never freed",
          it.holder(kept.store), it.end_of(kept.path))
      .steps(it.steps(kept.path))
      .steps(it.steps_to_loop(call.moment.scope, it.loops.making(oldest)))
      .fix("put only the values that `backward` needs on the context, or detach {}", it.end_of(kept.path));
}

}  // namespace

void inspect_function_keeps_output(RuleContext& it) {
  for (const AutogradCall& call : it.functions.calls()) {
    for (const KeptOwner& kept : it.functions.owners_kept_by(call)) report_owner(it, call, kept);
    for (const KeptOutput& kept : it.functions.outputs_kept_by(call)) report_output(it, call, kept);
  }
}

void survey_function_keeps_output(const NativeProject& project, Findings& findings) {
  for (const native::GraphCycle& cycle : project.survey.cycles) {
    if (cycle.through != native::GraphCycle::Through::SavedData) continue;
    const Site& store = cycle.site;
    findings
        .add(store.location(),
             project.severity_in(*store.code, cycle.is_uncertain ? Severity::Note : Severity::Warning),
             Impact::Unbounded)
        .says(
            "`saved_data` holds the Function's output, whose `grad_fn` holds the context: each call's graph "
            "is never freed")
        .step(store.location(), "the context keeps the tensor")
        .step(cycle.related.location(), "it becomes an output here")
        .fix("use `ctx->save_for_backward`, or store a detached tensor")
        .edits(Applicability::Unsafe, native_call_on_assigned(store, ".detach()"));
  }
}

}  // namespace torchleak
