#include "app/project/gitignore.h"

#include <algorithm>
#include <sstream>

#include "app/project/discovery.h"
#include "runner/launch/new_process.h"

namespace torchleak {
namespace {

namespace fs = std::filesystem;

bool is_escaped(std::string_view line, size_t at) {
  const size_t backslashes = at - (line.substr(0, at).find_last_not_of('\\') + 1);
  return backslashes % 2 == 1;
}

std::string_view rule_text(std::string_view line) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  line = line.substr(0, line.find('\0'));
  while (line.ends_with(' ') && !is_escaped(line, line.size() - 1)) line.remove_suffix(1);
  return line.starts_with('#') ? "" : line;
}

// Git does not tidy a pattern as a path, so `./a` and `a//b` match nothing. Nor does an open bracket.
bool can_match(std::string_view pattern) {
  const size_t bracket = pattern.find_last_of("[]");
  if (bracket != std::string_view::npos && pattern[bracket] == '[' && !is_escaped(pattern, bracket))
    return false;
  const std::string enclosed =
      (pattern.starts_with('/') ? "" : "/") + std::string(pattern) + (pattern.ends_with('/') ? "" : "/");
  return enclosed.find("//") == std::string::npos && enclosed.find("/./") == std::string::npos;
}

std::string rules_text_in(const fs::path& file) {
  const std::string text = read_if_present(file);
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0) + "\n";
}

std::string first_line_of(const fs::path& file) {
  const std::string text = read_if_present(file);
  return text.substr(0, text.find_first_of("\r\n"));
}

// In a submodule or a linked worktree, `.git` only points to the real folder.
fs::path exclude_file_of(const fs::path& top) {
  constexpr std::string_view kPointer = "gitdir: ";
  const std::string line = first_line_of(top / ".git");
  const fs::path own = top / (line.starts_with(kPointer) ? line.substr(kPointer.size()) : ".git");
  return own / first_line_of(own / "commondir") / "info/exclude";
}

// Sorted. A hook's variables may name another repository, and a file monitor is a program of the checkout's.
std::vector<std::string> tracked_paths(const fs::path& top) {
  std::istringstream listed(runner::output_of({"env", "-u", "GIT_DIR", "-u", "GIT_WORK_TREE", "-u",
                                               "GIT_INDEX_FILE", "GIT_NO_LAZY_FETCH=1", "git", "-C",
                                               top.string(), "-c", "core.fsmonitor=", "ls-files", "-z"}));
  std::vector<std::string> paths;
  for (std::string path; std::getline(listed, path, '\0');) paths.push_back(path);
  return paths;
}

}  // namespace

bool GitIgnore::ignores(const fs::path& path, bool is_folder) {
  if (!entered_.contains(path.parent_path().native()) && !is_matched(path, is_folder)) return false;
  if (!is_tracked(path)) return true;
  if (is_folder && !folder_at(path).is_repository) entered_.insert(path.native());
  return false;
}

GitIgnore::Folder& GitIgnore::folder_at(const fs::path& path) {
  const auto [place, is_new] = folders_.try_emplace(path.native());
  Folder& folder = place->second;
  if (!is_new) return folder;
  folder.is_repository = is_present(path / ".git");
  std::string text = folder.is_repository ? rules_text_in(exclude_file_of(path)) : "";
  std::error_code ignored;
  // Git does not follow a link here.
  if (fs::is_regular_file(fs::symlink_status(path / ".gitignore", ignored)))
    text += rules_text_in(path / ".gitignore");
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    std::string_view pattern = rule_text(line);
    const bool is_exception = pattern.starts_with('!');
    if (is_exception) pattern.remove_prefix(1);
    if (!pattern.empty() && can_match(pattern)) folder.rules.push_back({PathPattern(pattern), !is_exception});
  }
  return folder;
}

// The nearest file decides, by its last rule that matches. No rule reaches into another repository.
bool GitIgnore::is_matched(const fs::path& path, bool is_folder) {
  for (fs::path above = path; above != top_ && is_under(above, top_);) {
    above = above.parent_path();
    const std::string_view relative = below(path, above);
    const Folder& folder = folder_at(above);
    const auto decisive = std::find_if(folder.rules.rbegin(), folder.rules.rend(), [&](const Rule& rule) {
      return rule.pattern.matches(relative, is_folder);
    });
    if (decisive != folder.rules.rend()) return decisive->ignores;
    if (folder.is_repository) break;
  }
  return false;
}

// Or it is a folder with tracked source. A `.gitkeep` is no reason to list a data set.
bool GitIgnore::is_tracked(const fs::path& path) {
  fs::path top = path.parent_path();
  while (top != top_ && !folder_at(top).is_repository) top = top.parent_path();
  if (!folder_at(top).is_repository) return false;
  std::optional<std::vector<std::string>>& tracked = folder_at(top).tracked;
  if (!tracked) tracked = tracked_paths(top);
  const std::string relative(below(path, top));
  if (std::ranges::binary_search(*tracked, relative)) return true;
  const std::string start = relative + "/";
  for (auto inner = std::ranges::lower_bound(*tracked, start);
       inner != tracked->end() && inner->starts_with(start); ++inner) {
    if (is_source_path(*inner) || is_present(top / *inner / ".git")) return true;
  }
  return false;
}

}  // namespace torchleak
