// Says what `git check-ignore` says, but for the user's global ignore file.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>

#include "app/project/path_pattern.h"

namespace torchleak {

class GitIgnore {
 public:
  // No `.gitignore` above `top` counts.
  explicit GitIgnore(std::filesystem::path top) : top_(std::move(top)) {}

  // Ask from the top down, as a walk does: a folder that was not asked about counts as not ignored.
  bool ignores(const std::filesystem::path& path, bool is_folder);

 private:
  struct Rule {
    PathPattern pattern;
    bool ignores = true;
  };

  struct Folder {
    std::vector<Rule> rules;
    bool is_repository = false;
    // Read when first needed.
    std::optional<std::vector<std::string>> tracked;
  };

  Folder& folder_at(const std::filesystem::path& path);
  bool is_matched(const std::filesystem::path& path, bool is_folder);
  bool is_tracked(const std::filesystem::path& path);

  std::filesystem::path top_;
  std::map<std::string, Folder> folders_;
  // Ignored, and entered only for the files in them that git tracks.
  std::set<std::string> entered_;
};

}  // namespace torchleak
