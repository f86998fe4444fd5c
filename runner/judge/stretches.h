// Finds growth that the job's main clock does not show: in one epoch, one evaluation or one test.
#pragma once

#include "runner/judge/observation.h"

namespace torchleak::runner {

// The worst, if there is any.
std::optional<Observation> growth_in_stretches(const Clock& main, const Trace& trace);

}  // namespace torchleak::runner
