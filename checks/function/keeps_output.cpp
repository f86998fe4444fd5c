// function-keeps-output: an autograd context holds its own output, whose `grad_fn` it is.
#include "checks/edits.h"
#include "checks/rules.h"

namespace torchleak {

namespace {

void report_direct(RuleContext& it, const AutogradCall& application, EdgeId id, const Path& path,
                   size_t outputs_kept) {
  const Edge& store = it.heap[id];
  const ScopeId loop = it.repetition_of(application.moment.scope);
  // The collector can see through a graph node that only one tensor holds.
  const bool is_lasting = outputs_kept > 1;
  Severity severity = is_lasting ? it.severity_of_lasting_cycle(application.context) : Severity::Warning;
  const bool is_cleared = it.heap.first_drop(id) != nullptr;
  if (!loop || (is_cleared && !application.backward_is_assumed)) severity = Severity::Note;
  // In `return ctx.output`, detaching the attribute would detach the output with it.
  const bool is_read_back =
      std::ranges::any_of(store.added.site.code->function->instructions, [&](const ir::Instruction& load) {
        return load.op == ir::Op::LoadField && load.name == store.slot.name;
      });
  // Indices and handles get no `grad_fn`, and nothing else tells them from other outputs.
  const Object& output = it.heap[path.end];
  if (output.has(Trait::Auxiliary) || (application.returns_several && !output.is_tensor_like()))
    severity = Severity::Note;
  it.report(store.added, severity, is_lasting ? Impact::Unbounded : Impact::UntilGc)
      .held_by(HolderKind::Slot)
      .says("{} holds the Function's output, whose `grad_fn` is the context: {}each call's graph {}",
            it.holder(id), is_cleared ? "when backward does not run, " : "",
            is_lasting ? "is never freed" : "stays until the garbage collector runs")
      .step(it.heap[path.end].born.site.location(), "the output is made here")
      .step(store.added.site.location(), "the context keeps it")
      .repeated(it.timeline, store.added.scope, loop)
      .fix("use `ctx.save_for_backward`, or store a detached tensor")
      .edits(Applicability::Unsafe, path.edges.empty() && !is_read_back
                                        ? call_on(store.added.site, stored_operand(store), ".detach()")
                                        : std::vector<Edit>());
}

void report_through_owner(RuleContext& it, const AutogradCall& application, EdgeId id, const Path& path) {
  const ObjectId oldest = it.oldest_on(path, it.heap[id].to);
  // A long-lived module replaces its output on every call, so only the last one is lost.
  const Severity severity = it.repeat_reason_of(oldest) == RepeatReason::Assumed
                                ? Severity::Note
                                : it.severity_of_lasting_cycle(oldest);
  it.report(it.heap[id].added, severity, Impact::Unbounded)
      .held_by(HolderKind::Slot)
      .says("{} leads to {}, whose graph holds the context: the cycle runs through C++ and is never freed",
            it.holder(id), it.end_of(path))
      .steps(it.steps(path))
      .repeated(it.timeline, application.moment.scope, it.repetition_of(it.heap[oldest].born.scope))
      .fix("put only the values that `backward` needs on the context, or detach {}", it.end_of(path));
}

}  // namespace

void inspect_function_keeps_output(RuleContext& it) {
  for (const AutogradCall& application : it.run.applications) {
    std::vector<std::pair<EdgeId, Path>> kept;
    std::vector<ObjectId> outputs_kept;
    for (const EdgeId id : it.heap.out_of(application.context)) {
      const Edge& store = it.heap[id];
      if (store.kind != EdgeKind::Field || store.is_assumed || it.heap[store.to].is_callable()) continue;
      const Moment* dropped = it.heap.first_drop(id);
      if (dropped != nullptr && !it.timeline.is_inside(dropped->scope, application.backward)) continue;
      if (it.heap[store.to].is_instance()) {
        const auto path = it.find_path(store.to, [&](ObjectId held) {
          return it.heap[held].may_be_tensor() && it.graph_reaches(held, application.context);
        });
        if (path && dropped == nullptr) report_through_owner(it, application, id, *path);
        continue;
      }
      for (const ObjectId output : application.outputs) {
        const std::optional<Path> path =
            it.find_path(store.to, [&](ObjectId held) { return held == output; });
        if (!path) continue;
        kept.emplace_back(id, *path);
        const auto is_alternative = [&](ObjectId other) {
          return other == output ||
                 it.timeline.are_exclusive(it.heap[other].born.scope, it.heap[output].born.scope);
        };
        if (std::ranges::none_of(outputs_kept, is_alternative) && application.returns_several)
          outputs_kept.push_back(output);
      }
    }
    for (const auto& [id, path] : kept) report_direct(it, application, id, path, outputs_kept.size());
  }
}

void survey_function_keeps_output(const NativeProject& project, Findings& findings) {
  for (const native::GraphCycle& cycle : project.survey.cycles) {
    if (cycle.through != native::GraphCycle::Through::SavedData) continue;
    const Site& store = cycle.site;
    findings
        .add(store.location(),
             severity_in(*store.code, cycle.is_uncertain ? Severity::Note : Severity::Warning),
             Impact::Unbounded)
        .says(
            "`saved_data` holds the Function's output, whose `grad_fn` holds the context: each call's graph "
            "is never freed")
        .step(store.location(), "the context keeps the tensor")
        .step(cycle.related.location(), "it becomes an output here")
        .fix("use `ctx->save_for_backward`, or store a detached tensor")
        .edits(Applicability::Unsafe, store.instruction->op == ir::Op::Store
                                          ? call_on(store, &store.operands().back(), ".detach()")
                                          : std::vector<Edit>());
  }
}

}  // namespace torchleak
