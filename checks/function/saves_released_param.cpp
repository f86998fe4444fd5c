// function-saves-released-param: a saved weight outlives the release of `param.data`.
#include "checks/rules.h"

namespace torchleak {

void join_function_saves_released_param(const Project& project, Findings& findings) {
  const Models& models = project.models;
  std::vector<const ProjectFact*> saves = project.all(FactKind::ParameterViewSaved);
  if (models.has(Behavior::SavesCopyOfParameter))
    std::ranges::copy(project.all(FactKind::ParameterSaved), std::back_inserter(saves));
  for (const ProjectFact* release : project.all(FactKind::ParameterDataReleased)) {
    for (const ProjectFact* saved : saves) {
      const bool is_view = saved->kind == FactKind::ParameterViewSaved;
      // Releasing schemes are written for whole parameters; one may well pass over the layers that save
      // views.
      findings
          .add(saved->site.location(),
               is_view && saved->entry != release->entry ? Severity::Note : Severity::Warning,
               Impact::Bounded)
          .held_by(HolderKind::SavedWeight)
          .says("{}, so replacing `param.data` frees nothing until backward: every layer's full weight stays",
                is_view ? "a view of a weight is saved"
                        : fmt::format("torch {} saves a shallow copy of the weight", models.version().text()))
          .step(saved->site.location(), "the graph keeps the weight's storage")
          .step(release->site.location(), "this is meant to release it")
          .contributors(saved->contributors)
          .contributors(release->contributors)
          .fix("{}", is_view ? "save the parameter itself, and take the view in `backward`"
                             : "keep the parameter as `ctx.weight = weight` instead of saving it");
    }
  }
}

}  // namespace torchleak
