// Halves of a leak that no visible data flow connects, to be joined across the whole project.
#pragma once

#include "analysis/python/queries/query_group.h"

namespace torchleak {

enum class FactKind : uint8_t {
  FullBackwardHookOnEveryModule,
  FullBackwardHookOnOneModule,
  GradientMadeWithGraph,
  SavedInputReturned,
  ParameterDataReleased,
  ParameterSaved,
  ParameterViewSaved,
};

struct ProjectFact {
  FactKind kind = FactKind::GradientMadeWithGraph;
  Site site;
  // Where a returned input was saved.
  Site related;
  const Code* entry = nullptr;
  std::vector<const Source*> contributors;
};

// On this release of torch, some other fact would make a finding with it.
bool can_be_joined(FactKind kind, const Models& models);
// It gives a finding even with no other.
inline bool is_reported_alone(FactKind kind) {
  return kind == FactKind::FullBackwardHookOnEveryModule || kind == FactKind::SavedInputReturned;
}

// None come from test code.
std::vector<ProjectFact> project_facts_of(const Queries& queries);

}  // namespace torchleak
