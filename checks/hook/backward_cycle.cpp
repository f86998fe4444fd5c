// hook-backward-cycle: a backward hook keeps a gradient that has a graph.
#include "checks/rules.h"

namespace torchleak {

namespace {

// The hook's own code stores the gradient, which every version allows.
void report_stored_gradient(RuleContext& it, const Hook& hook, const Path& path) {
  FindingBuilder draft =
      it.report(hook.moment, it.severity_of_lasting_cycle(it.retention.oldest_on(path, hook.target)),
                Impact::Unbounded);
  draft.held_by(HolderKind::GradientHook)
      .says(
          "this hook stores a gradient that has a graph, and that graph holds the hook: the cycle is never "
          "freed")
      .steps(it.steps(path))
      .fix("store `grad.detach()`, or make the gradient without a graph");
  for (const AutogradCall& call : it.functions.calls()) {
    if (!call.returned_input || !it.graphs.reaches(call.context, hook.target)) continue;
    draft.step(call.returned_at.location(), "`backward` returns a saved input, so the gradient has a graph");
  }
  const BackwardPass* backward = it.backward.through(hook.target);
  if (backward != nullptr && backward->creates_graph)
    draft.step(backward->moment.site.location(), "`create_graph=True` gives the gradient a graph");
  draft.steps(it.steps_to_loop(hook.moment.scope, it.loops.repeating(hook.moment.scope)));
}

void report_with_trigger(const ProjectFact& hook, const ProjectFact& trigger, const Models& models,
                         Findings& findings) {
  const bool is_everywhere = hook.kind == FactKind::FullBackwardHookOnEveryModule;
  const bool is_returned = trigger.kind == FactKind::SavedInputReturned;
  findings.add(hook.site.location(), is_everywhere ? Severity::Error : Severity::Warning, Impact::Unbounded)
      .held_by(HolderKind::GradientHook)
      .says(
          "on torch {} this full backward hook keeps its module's output gradient, and this project makes "
          "gradients that have a graph: every step's graph leaks",
          models.version().text())
      .step(hook.site.location(), "the graph holds the hook, and the hook holds the gradient")
      .step(trigger.related.location(), "an input is saved here")
      .step(trigger.site.location(), is_returned
                                         ? "`backward` returns that input, so the gradient has a graph"
                                         : "`create_graph=True` gives gradients a graph")
      .contributors(hook.contributors)
      .contributors(trigger.contributors)
      .fix("{}, or move to torch {} or later",
           is_returned ? "detach the tensor that `backward` returns"
                       : "remove the hooks while `create_graph=True` is in use",
           models.fixed_in(Behavior::BackwardHookKeepsGradient).text());
}

void report_without_trigger(const ProjectFact& hook, const Models& models, Findings& findings) {
  const bool keeps = models.has(Behavior::BackwardHookKeepsGradient);
  findings.add(hook.site.location(), Severity::Note, Impact::Bounded)
      .held_by(HolderKind::GradientHook)
      .says("on torch {}, full backward hooks on every module become a leak if {}", models.version().text(),
            keeps ? "a gradient has a graph, through `create_graph=True` or a `backward` that returns a "
                    "saved input"
                  : "`autograd.grad(..., create_graph=True)` stops before a hooked module's input")
      .step(hook.site.location(),
            "each hook holds its module's output gradient while backward passes through")
      .contributors(hook.contributors)
      .fix("hook only the modules that you need, and remove the hooks before making gradients with a graph");
}

// Where torch has the fault, any library may bring the trigger. Later, only the hooking code's own calls do.
bool may_meet_a_trigger(const ProjectFact& hook, const Project& project) {
  return project.models.has(Behavior::BackwardHookKeepsGradient) ||
         std::ranges::count(project.all(FactKind::GradientMadeWithGraph), hook.entry, &ProjectFact::entry) >
             0;
}

}  // namespace

void inspect_hook_backward_cycle(RuleContext& it) {
  for (const Hook& hook : it.hooks.all()) {
    if (!hook.is_tensor_hook || hook.removal != nullptr) continue;
    const auto is_its_gradient = [&](ObjectId id) {
      return it.values.is_gradient(id) && it.graphs.reaches(id, hook.target);
    };
    if (const auto path = it.retention.find_path(hook.callable, is_its_gradient))
      report_stored_gradient(it, hook, *path);
  }
}

void join_hook_backward_cycle(const Project& project, Findings& findings) {
  std::vector<const ProjectFact*> triggers;
  if (project.models.has(Behavior::BackwardHookKeepsGradient)) {
    triggers = project.all(FactKind::SavedInputReturned);
    std::ranges::copy(project.all(FactKind::GradientMadeWithGraph), std::back_inserter(triggers));
  }
  for (const ProjectFact* hook : project.all(FactKind::FullBackwardHookOnEveryModule)) {
    for (const ProjectFact* trigger : triggers)
      report_with_trigger(*hook, *trigger, project.models, findings);
    if (triggers.empty() && may_meet_a_trigger(*hook, project))
      report_without_trigger(*hook, project.models, findings);
  }
  for (const ProjectFact* hook : project.all(FactKind::FullBackwardHookOnOneModule)) {
    for (const ProjectFact* trigger : triggers) {
      // A gradient made elsewhere in the project may never pass through this one module.
      if (trigger->entry == hook->entry) report_with_trigger(*hook, *trigger, project.models, findings);
    }
  }
}

}  // namespace torchleak
