// function-returns-saved-input: `backward` returns a saved input, so the gradient has a graph.
#include "checks/rules.h"

namespace torchleak {

void join_function_returns_saved_input(const Project& project, Findings& findings) {
  const Models& models = project.models;
  for (const ProjectFact* returned : project.all(FactKind::SavedInputReturned)) {
    findings.add(returned->site.location(), Severity::Note, Impact::Bounded)
        .held_by(HolderKind::ReturnedGradient)
        .says("`backward` returns a saved input, so the gradient has a graph: on torch {} it leaks under {}",
              models.version().text(),
              models.has(Behavior::BackwardHookKeepsGradient)
                  ? "any full backward hook, or a tensor hook that stores it"
                  : "a tensor hook that stores it")
        .step(returned->related.location(), "an input of `forward` is saved here")
        .step(returned->site.location(), "it is returned with its `grad_fn`")
        .contributors(returned->contributors)
        .fix("detach the tensor before returning it");
  }
}

}  // namespace torchleak
