// Says how far a running job is, from the ends of its traces.
#pragma once

#include <filesystem>
#include <string>

namespace torchleak::runner {

// "step 120, 1.2 GiB of tensors"; empty before the first step.
std::string progress_of(const std::filesystem::path& folder, const std::string& run);

}  // namespace torchleak::runner
