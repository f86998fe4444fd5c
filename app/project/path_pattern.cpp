#include "app/project/path_pattern.h"

#include <fnmatch.h>

#include <algorithm>
#include <optional>
#include <stdexcept>

namespace torchleak {
namespace {

constexpr std::string_view kAnyFolders = "**";
constexpr size_t kMaxExpansions = 1024;

std::vector<std::string> parts_of(std::string_view path) {
  std::vector<std::string> parts;
  while (!path.empty()) {
    const std::string_view part = path.substr(0, path.find('/'));
    if (!part.empty() && part != ".") parts.emplace_back(part);
    path.remove_prefix(std::min(path.size(), part.size() + 1));
  }
  return parts;
}

// The innermost braces, replaced by each of their choices.
std::vector<std::string> choices_in(const std::string& text) {
  const size_t close = text.find('}');
  const size_t open = text.rfind('{', close);
  if (open == std::string::npos || close == std::string::npos)
    throw std::invalid_argument("its braces do not pair");
  std::vector<std::string> choices;
  for (size_t begin = open + 1; begin <= close;) {
    const size_t end = std::min(text.find(',', begin), close);
    choices.push_back(text.substr(0, open) + text.substr(begin, end - begin) + text.substr(close + 1));
    begin = end + 1;
  }
  return choices;
}

}  // namespace

PathPattern::PathPattern(std::string_view text) : parts_(parts_of(text)), wants_folder_(text.ends_with('/')) {
  if (parts_.empty()) return;
  for (std::string& part : parts_) {
    if (part.starts_with(kAnyFolders) && part.find_first_not_of('*') == std::string::npos) part = kAnyFolders;
  }
  // `a/**` means what is in `a`, not `a` itself.
  if (parts_.back() == kAnyFolders) parts_.emplace_back("*");
  if (text.find('/') >= text.size() - 1) parts_.emplace(parts_.begin(), kAnyFolders);
}

bool PathPattern::matches(std::string_view path, bool is_folder) const {
  if (parts_.empty() || (wants_folder_ && !is_folder)) return false;
  const std::string name(path.substr(path.rfind('/') + 1));
  if (fnmatch(parts_.back().c_str(), name.c_str(), 0) != 0) return false;
  const std::vector<std::string> names = parts_of(path);
  // On a mismatch the last `**` takes one more folder.
  std::optional<std::pair<size_t, size_t>> retry;
  size_t part = 0;
  for (size_t next = 0; next < names.size();) {
    if (part < parts_.size() && parts_[part] == kAnyFolders) {
      retry = {++part, next};
    } else if (part < parts_.size() && fnmatch(parts_[part].c_str(), names[next].c_str(), 0) == 0) {
      ++part;
      ++next;
    } else if (retry) {
      part = retry->first;
      next = ++retry->second;
    } else {
      return false;
    }
  }
  return part == parts_.size();
}

bool PathPattern::covers(std::string_view path, bool is_folder) const {
  for (size_t slash = path.find('/'); slash != std::string_view::npos; slash = path.find('/', slash + 1)) {
    if (matches(path.substr(0, slash), true)) return true;
  }
  return matches(path, is_folder);
}

std::vector<PathPattern> patterns_with_braces(std::string_view text) {
  std::vector<PathPattern> patterns;
  std::vector<std::string> waiting{std::string(text)};
  for (size_t count = 0; !waiting.empty(); ++count) {
    if (count == kMaxExpansions) throw std::invalid_argument("its braces give too many choices");
    const std::string next = std::move(waiting.back());
    waiting.pop_back();
    if (next.find_first_of("{}") == std::string::npos) {
      patterns.emplace_back(next);
    } else {
      std::ranges::move(choices_in(next), std::back_inserter(waiting));
    }
  }
  return patterns;
}

}  // namespace torchleak
