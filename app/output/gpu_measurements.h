// The wording of what was measured on a GPU. Nothing here is escaped.
#pragma once

#include "app/output/measurements.h"

namespace torchleak {

// Where the GPU's memory is, leaving out what is 0 or was not measured.
std::vector<Row> gpu_rows(const runner::Process& process);
// The same for the memory that CUDA has pinned on the host.
std::vector<Row> pinned_rows(const runner::Process& process);
std::vector<std::string> gpu_remarks(const runner::Process& process);

}  // namespace torchleak
