// Judges a `cuda-*` finding by the CUDA resources that were made on its line.
#pragma once

#include <span>

#include "runner/judge/job.h"
#include "runner/verify/evidence.h"

namespace torchleak::runner {

// For a process that uses a GPU.
Evidence gpu_evidence(const Claim& claim, std::span<const Claim> all, const Process& process);

}  // namespace torchleak::runner
