// What a walk through a project leaves out: others' code, what git ignores, and what the user excluded.
#pragma once

#include "app/config/settings.h"
#include "app/project/gitignore.h"

namespace torchleak {

class Exclusions {
 public:
  // No `.gitignore` above `top` counts.
  Exclusions(const Settings& settings, std::filesystem::path top)
      : settings_(settings), git_(std::move(top)) {}

  // Of a path that a walk has come to.
  bool excludes(const std::filesystem::path& path, bool is_folder);
  // A walk from `root` would not come to it.
  bool hides(const std::filesystem::path& root, const std::filesystem::path& path);

 private:
  const Settings& settings_;
  GitIgnore git_;
};

}  // namespace torchleak
