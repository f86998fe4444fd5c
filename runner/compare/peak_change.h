// Compares how high the memory of a process goes in two runs.
#pragma once

#include "runner/compare/change.h"
#include "runner/compare/common_steps.h"

namespace torchleak::runner {

// Whether or not chance could explain it.
bool differs_markedly(const Figure& peak);
// Over the steps that both took, since a leak's peak depends on how long it runs. Both must have a clock.
std::vector<Figure> compare_peaks(const Process& before, const Process& after, const CommonSteps& steps);

}  // namespace torchleak::runner
