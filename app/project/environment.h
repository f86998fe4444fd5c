// Looks into the active Python environment without importing anything from it.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "core/torch_version.h"

namespace torchleak {

struct InstalledPackage {
  // The folder on Python's path that holds it.
  std::filesystem::path search_path;
  std::vector<std::filesystem::path> paths;
};

// By the name that it is imported under, or else that of its distribution. Throws UsageError.
InstalledPackage find_package(const std::string& name);
std::optional<TorchVersion> installed_torch_version();

}  // namespace torchleak
