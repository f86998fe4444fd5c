// Judges a native finding by the blocks that were allocated on its line.
#pragma once

#include <span>

#include "runner/judge/job.h"
#include "runner/verify/evidence.h"

namespace torchleak::runner {

// `all` tells apart the findings that share an allocating helper.
Evidence site_evidence(const Claim& claim, std::span<const Claim> all, const Process& process);

}  // namespace torchleak::runner
