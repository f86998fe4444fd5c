// Looks into a Python environment without importing anything from it.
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

// The environment that a program such as `python` or `torchrun` belongs to. Empty if it belongs to none.
std::filesystem::path prefix_of_program(const std::string& program);

// With no `prefix`, these two look into the active environment.
// By the name that it is imported under, or else that of its distribution. Throws UsageError.
InstalledPackage find_package(const std::string& name, const std::filesystem::path& prefix);
std::optional<TorchVersion> installed_torch_version(const std::filesystem::path& prefix = {});

}  // namespace torchleak
