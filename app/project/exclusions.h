// What a walk through a project leaves out: others' code, what git ignores, and what the user excluded.
#pragma once

#include "app/config/settings.h"

namespace torchleak {

class Exclusions {
 public:
  // No `.gitignore` above `top` counts.
  Exclusions(const Settings& settings, std::filesystem::path top)
      : settings_(settings), top_(std::move(top)) {}

  // Whatever the folders above it are.
  bool excludes(const std::filesystem::path& path, bool is_folder);
  // A walk from `root` would not come to it.
  bool hides(const std::filesystem::path& root, const std::filesystem::path& path);

 private:
  struct GitRule {
    PathPattern pattern;
    bool ignores = true;
  };

  const std::vector<GitRule>& rules_in(const std::filesystem::path& folder);
  bool is_ignored_by_git(const std::filesystem::path& path, bool is_folder);

  const Settings& settings_;
  std::filesystem::path top_;
  std::map<std::string, std::vector<GitRule>> rules_;
};

}  // namespace torchleak
