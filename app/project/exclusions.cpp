#include "app/project/exclusions.h"

#include <algorithm>

#include "app/project/files.h"
#include "core/among.h"

namespace torchleak {
namespace {

namespace fs = std::filesystem;

bool holds_other_peoples_code(const fs::path& folder) {
  const std::string name = folder.filename().string();
  if (name.starts_with('.') ||
      is_among(name, {"__pycache__", "node_modules", "site-packages", "dist-packages"}))
    return true;
  if (is_among(name, {"build", "_build", "dist"})) return !is_present(folder / "__init__.py");
  if (is_present(folder / "CMakeCache.txt")) return !is_present(folder / "CMakeLists.txt");
  return is_present(folder / "pyvenv.cfg") || is_present(folder / "conda-meta");
}

}  // namespace

bool Exclusions::excludes(const fs::path& path, bool is_folder) {
  const auto matches = [&](const PlacedPatterns& patterns) { return patterns.match(path, is_folder); };
  return (is_folder && holds_other_peoples_code(path)) || std::ranges::any_of(settings_.exclude, matches) ||
         (settings_.respects_gitignore && git_.ignores(path, is_folder));
}

bool Exclusions::hides(const fs::path& root, const fs::path& path) {
  if (!is_under(path, root)) return false;
  std::error_code ignored;
  fs::path reached = root;
  for (const fs::path& name : fs::path(below(path, root))) {
    reached /= name;
    if (excludes(reached, reached != path || fs::is_directory(path, ignored))) return true;
  }
  return false;
}

}  // namespace torchleak
