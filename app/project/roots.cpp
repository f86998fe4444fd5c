#include "app/project/roots.h"

#include <algorithm>

#include "app/config/config_file.h"
#include "app/project/files.h"

namespace torchleak {
namespace {

namespace fs = std::filesystem;

fs::path folder_of(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored) ? path : path.parent_path();
}

bool is_repository(const fs::path& folder) { return is_present(folder / ".git"); }

}  // namespace

std::optional<fs::path> nearest_folder(fs::path folder, bool (*is_wanted)(const fs::path&)) {
  for (;; folder = folder.parent_path()) {
    if (is_wanted(folder)) return folder;
    if (folder == folder.parent_path() || folder.filename() == "site-packages") return std::nullopt;
  }
}

bool is_root(const fs::path& folder) { return is_repository(folder) || has_config(folder); }

std::optional<fs::path> root_above(const fs::path& path) { return nearest_folder(folder_of(path), is_root); }

std::optional<fs::path> repository_of(const fs::path& folder) {
  return nearest_folder(folder, is_repository);
}

fs::path common_base(const std::vector<fs::path>& paths) {
  fs::path base = folder_of(paths.front());
  const auto is_inside = [&](const fs::path& path) { return is_under(path, base); };
  while (base != base.parent_path() &&
         (!std::ranges::all_of(paths, is_inside) || is_present(base / "__init__.py"))) {
    base = base.parent_path();
  }
  return base;
}

}  // namespace torchleak
