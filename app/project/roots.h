// The folders above a path that matter: its project's root and its repository's.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

namespace torchleak {

// The nearest of `folder` and those above it that passes the test. The search ends at `site-packages`, since
// an installed package is no part of the repository that its environment lies in.
std::optional<std::filesystem::path> nearest_folder(std::filesystem::path folder,
                                                    bool (*is_wanted)(const std::filesystem::path&));
bool is_root(const std::filesystem::path& folder);
std::optional<std::filesystem::path> root_above(const std::filesystem::path& path);
std::optional<std::filesystem::path> repository_of(const std::filesystem::path& folder);
// Where names start when there is no root: above all the paths, and outside their packages.
std::filesystem::path common_base(const std::vector<std::filesystem::path>& paths);

}  // namespace torchleak
