// hook-captures-graph: a hook in the graph holds a tensor of that graph.
#include "checks/rules.h"

namespace torchleak {

void inspect_hook_captures_graph(RuleContext& it) {
  for (const Registration& hook : it.run.registrations) {
    if ((hook.kind != Effect::TensorHook && !hook.is_implied) || it.heap.first_drop(hook.edge) != nullptr)
      continue;
    const Object& target = it.heap[hook.target];
    // These belong to hook-captures-owner.
    if (target.traits.has_any({Trait::Parameter, Trait::Accumulator})) continue;
    const ObjectId tensor = target.kind == ObjectKind::Node && target.origin ? target.origin : hook.target;
    const auto leads_back = [&](ObjectId id) {
      const bool is_in_graph = it.heap[id].may_be_tensor() || it.heap[id].kind == ObjectKind::Node;
      return is_in_graph && !it.heap[id].has(Trait::Gradient) && it.graph_reaches(id, tensor);
    };
    const std::optional<Path> path = it.find_path(hook.callable, leads_back);
    if (!path) continue;

    const bool is_collectable = target.has(Trait::RequiresGrad) && path->end == tensor;
    const ObjectId oldest = it.oldest_on(*path, tensor);
    Severity severity = it.severity_of_lasting_cycle(oldest);
    if (is_collectable) severity = std::min(severity, Severity::Warning);
    // It may be a parameter, which lives on anyway; or its owner may remove the hook.
    const bool is_per_step = it.has_graph(tensor) || target.has(Trait::RequiresGrad) ||
                             it.heap[tensor].has(Trait::Computed) || target.kind == ObjectKind::Node;
    const bool is_weight = target.has(Trait::RequiresGrad) && it.is_member_of_a_module(tensor);
    if (!is_per_step || is_weight || (!hook.is_implied && it.was_handed_on(hook.handle)))
      severity = Severity::Note;

    it.report(hook.moment, severity, is_collectable ? Impact::UntilGc : Impact::Unbounded)
        .held_by(HolderKind::Callback)
        .says("{} holds {}, whose graph holds this hook: {}", it.name(hook.callable), it.end_of(*path),
              is_collectable ? "only the garbage collector frees them"
                             : "the cycle runs through C++ and is never freed")
        .step(hook.moment.site.location(), "the hook is stored in the graph")
        .steps(it.steps(*path))
        .repeated(it.timeline, hook.moment.scope, it.repetition_of(it.heap[oldest].born.scope))
        .fix(
            "let the hook reach only a detached tensor, as in `kept = tensor.detach()`, or remove the hook "
            "after backward");
  }
}

void survey_hook_captures_graph(const NativeProject& project, Findings& findings) {
  for (const native::GraphCycle& cycle : project.survey.cycles) {
    if (cycle.through != native::GraphCycle::Through::Hook) continue;
    findings.add(cycle.site.location(), severity_in(*cycle.site.code, Severity::Warning), Impact::Unbounded)
        .says("the lambda holds {}, whose graph holds this hook: the cycle is never freed",
              quoted(cycle.name))
        .step(cycle.site.location(), "the hook is stored in the graph")
        .step(cycle.related.location(), fmt::format("this captures {} by value", quoted(cycle.name)))
        .fix("capture a detached tensor, as in `[kept = {}.detach()]`", cycle.name.text());
  }
}

}  // namespace torchleak
