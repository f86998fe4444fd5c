#include "app/project/exclusions.h"

#include <algorithm>
#include <sstream>
#include <utility>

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

std::string_view rule_text(std::string_view line) {
  if (line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
  if (line.ends_with('\r')) line.remove_suffix(1);
  while (line.ends_with(' ') && !line.ends_with("\\ ")) line.remove_suffix(1);
  return line.starts_with('#') ? "" : line;
}

}  // namespace

bool Exclusions::excludes(const fs::path& path, bool is_folder) {
  const auto matches = [&](const PlacedPatterns& patterns) { return patterns.match(path, is_folder); };
  return (is_folder && holds_other_peoples_code(path)) || std::ranges::any_of(settings_.exclude, matches) ||
         (settings_.respects_gitignore && is_ignored_by_git(path, is_folder));
}

bool Exclusions::hides(const fs::path& root, const fs::path& path) {
  std::error_code ignored;
  bool is_folder = fs::is_directory(path, ignored);
  for (fs::path part = path; part != root && is_under(part, root); part = part.parent_path()) {
    if (excludes(part, std::exchange(is_folder, true))) return true;
  }
  return false;
}

const std::vector<Exclusions::GitRule>& Exclusions::rules_in(const fs::path& folder) {
  const auto [place, is_new] = rules_.try_emplace(folder.native());
  if (!is_new) return place->second;
  for (const char* name : {".git/info/exclude", ".gitignore"}) {
    if (!is_present(folder / name)) continue;
    std::istringstream lines(read_if_present(folder / name));
    for (std::string line; std::getline(lines, line);) {
      const std::string_view text = rule_text(line);
      const bool is_exception = text.starts_with('!');
      if (!text.empty())
        place->second.push_back({PathPattern(text.substr(is_exception ? 1 : 0)), !is_exception});
    }
  }
  return place->second;
}

// The nearest file decides, by its last rule that matches.
bool Exclusions::is_ignored_by_git(const fs::path& path, bool is_folder) {
  for (fs::path folder = path; folder != top_ && is_under(folder, top_);) {
    folder = folder.parent_path();
    const std::string_view relative = below(path, folder);
    const std::vector<GitRule>& rules = rules_in(folder);
    const auto decisive = std::find_if(rules.rbegin(), rules.rend(), [&](const GitRule& rule) {
      return rule.pattern.matches(relative, is_folder);
    });
    if (decisive != rules.rend()) return decisive->ignores;
  }
  return false;
}

}  // namespace torchleak
