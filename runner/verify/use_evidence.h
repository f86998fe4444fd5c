// For a finding that overstays: whether the program reads again what the flagged code keeps.
#pragma once

#include "runner/judge/process.h"
#include "runner/verify/evidence.h"

namespace torchleak::runner {

// Gives `evidence` back unless the journal of uses has something to add. `clock` may be null.
Evidence with_uses(Evidence evidence, const Claim& claim, const Clock* clock, const Process& process);

}  // namespace torchleak::runner
