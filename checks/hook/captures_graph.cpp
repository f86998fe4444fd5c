// hook-captures-graph: a hook in the graph holds a tensor of that graph.
#include "analysis/native/survey.h"
#include "checks/rewrites/signatures.h"
#include "checks/rules.h"

namespace torchleak {

void inspect_hook_captures_graph(RuleContext& it) {
  for (const Hook& hook : it.hooks.all()) {
    if ((!hook.is_tensor_hook && !hook.is_implied) || hook.removal != nullptr) continue;
    // These belong to hook-captures-owner.
    if (hook.is_on_accumulator || it.values.is_parameter(hook.target)) continue;
    const std::optional<HookedGraph> graph = it.hooks.graph_held_by(hook);
    if (!graph) continue;

    const bool is_collectable = graph->is_on_leaf && graph->path.end == graph->tensor;
    const ObjectId oldest = it.retention.oldest_on(graph->path, graph->tensor);
    Severity severity = it.severity_of_lasting_cycle(oldest);
    if (is_collectable) severity = std::min(severity, Severity::Warning);
    // It may be a parameter, which lives on anyway; or its owner may remove the hook.
    const bool is_weight = graph->is_on_leaf && it.stores.is_member_of_a_module(graph->tensor);
    const bool is_removable = !hook.is_implied && it.retention.was_handed_on(hook.handle);
    if (!graph->is_per_step || is_weight || is_removable) continue;

    it.report(hook.moment, severity, is_collectable ? Impact::UntilGc : Impact::Unbounded)
        .held_by(HolderKind::Callback)
        .says("{} holds {}, whose graph holds this hook: {}", it.name(hook.callable), it.end_of(graph->path),
              is_collectable ? "only the garbage collector frees them"
                             : "the cycle runs through C++ and is never freed")
        .step(hook.moment.site.location(), "the hook is stored in the graph")
        .steps(it.steps(graph->path))
        .steps(it.steps_to_loop(hook.moment.scope, it.loops.making(oldest)))
        .fix(
            "let the hook capture only a detached tensor, as in `kept = tensor.detach()`, or remove the hook "
            "after backward")
        .edits(Applicability::Unsafe, bind_detached(it.captures.detachable(hook, *graph)));
  }
}

void survey_hook_captures_graph(const NativeProject& project, Findings& findings) {
  for (const native::GraphCycle& cycle : project.survey.cycles) {
    if (cycle.through != native::GraphCycle::Through::Hook) continue;
    findings
        .add(cycle.site.location(), project.severity_in(*cycle.site.code, Severity::Warning),
             Impact::Unbounded)
        .says("the lambda holds {}, whose graph holds this hook: the cycle is never freed",
              quoted(cycle.name))
        .step(cycle.site.location(), "the hook is stored in the graph")
        .step(cycle.related.location(), fmt::format("this captures {} by value", quoted(cycle.name)))
        .fix("capture a detached tensor, as in `[kept = {}.detach()]`", cycle.name.text());
  }
}

}  // namespace torchleak
