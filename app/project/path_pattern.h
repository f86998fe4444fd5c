// A glob as `.gitignore` has them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace torchleak {

// One with no slash, but for a last, matches at any depth. `**` spans folders. A last slash asks for a
// folder.
class PathPattern {
 public:
  explicit PathPattern(std::string_view text);

  // `path` is relative to where the pattern was written.
  bool matches(std::string_view path, bool is_folder) const;
  // It matches the path or a folder above it.
  bool covers(std::string_view path, bool is_folder) const;

 private:
  std::vector<std::string> parts_;
  bool wants_folder_ = false;
};

// `{a,b}/c` gives `a/c` and `b/c`. Throws std::invalid_argument for braces that do not pair, or too many.
std::vector<PathPattern> patterns_with_braces(std::string_view text);

}  // namespace torchleak
