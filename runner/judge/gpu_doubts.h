// The reasons why a GPU's figures cannot be trusted. Each function gives one in plain words, or nothing.
#pragma once

#include "runner/trace/trace.h"

namespace torchleak::runner {

bool uses_gpu(const Trace& trace);
// CUPTI did not work, or lost records. Its figures then show nothing, either way.
std::string gpu_problem(const Trace& trace);
// The tensors on the GPU are not all counted.
std::string unseen_tensors(const Clock& clock, const Trace& trace);
// Either of those, or anything else that could hide growth on the GPU.
std::string gpu_doubt(const Clock& clock, const Trace& trace);

}  // namespace torchleak::runner
