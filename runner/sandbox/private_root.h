// Builds a root that shows the files as the first run found them, and keeps every write to itself.
#pragma once

#include <filesystem>
#include <vector>

#include "runner/sandbox/originals.h"

namespace torchleak::runner {

// Moves this process into it for good. What is written goes to `stage`, apart from the `shared` folders,
// which stay the real ones. Throws RunError or filesystem_error.
void enter_private_root(const Originals& originals, const std::filesystem::path& stage,
                        const std::vector<std::filesystem::path>& shared);
// The real paths of the files that were restored or written on that stage's overlays.
std::vector<std::filesystem::path> files_written_on(const std::filesystem::path& stage);

}  // namespace torchleak::runner
