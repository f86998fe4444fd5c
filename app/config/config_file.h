// Finds and reads `torchleak.toml`, or `[tool.torchleak]` in `pyproject.toml`.
#pragma once

#include "app/config/settings.h"

namespace torchleak {

// Empty if the folder has none.
std::filesystem::path config_in(const std::filesystem::path& folder);
inline bool has_config(const std::filesystem::path& folder) { return !config_in(folder).empty(); }
// Throws UsageError, which starts with the place of the fault.
Settings read_config(const std::filesystem::path& file);

}  // namespace torchleak
