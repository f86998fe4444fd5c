// Finds the projects that the named paths lie in, and the source files of each.
#pragma once

#include "app/options.h"
#include "app/report.h"

namespace torchleak {

struct ProjectFile {
  std::filesystem::path absolute;
  // From the project's root, with forward slashes.
  std::string relative;
  Role role = Role::Library;
  bool is_native = false;
  // It lies under a named path. The others are context.
  bool is_reported = false;
  // It is a named path itself.
  bool is_named = false;
};

struct ProjectFiles {
  std::filesystem::path root;
  std::vector<ProjectFile> files;
};

// Throws UsageError for a path or package that does not exist.
std::vector<ProjectFiles> discover(const CheckOptions& options, std::vector<SkippedFile>& skipped);

}  // namespace torchleak
