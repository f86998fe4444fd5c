// Judges a Python finding by what its flagged holder was seen to keep.
#pragma once

#include "runner/judge/job.h"
#include "runner/verify/evidence.h"

namespace torchleak::runner {

// The clock whose steps repeat the flagged line, else the process's own, which it must have.
const Clock& clock_for(const Claim& claim, const Process& process);
// With no tie if the holder could not be measured.
Evidence holder_evidence(const Claim& claim, const Clock& clock, const Trace& trace);

}  // namespace torchleak::runner
