// Says whether a process grows more or less than it did in an earlier run.
#pragma once

#include "runner/compare/change.h"
#include "runner/compare/common_steps.h"

namespace torchleak::runner {

// Both must have a clock.
ExplainedChange growth_change(const Process& before, const Process& after,
                              const std::optional<CommonSteps>& steps);

}  // namespace torchleak::runner
