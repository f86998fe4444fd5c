// Finds the projects that the named paths lie in, and the source files of each.
#pragma once

#include "app/config/settings.h"
#include "app/report.h"
#include "core/digest.h"

namespace torchleak {

// The texts in an editor, by resolved path. They go before what is on disk, and need not be there at all.
using Buffers = std::map<std::string, std::shared_ptr<const Source>>;

struct ProjectFile {
  std::filesystem::path absolute;
  // From the project's root, with forward slashes.
  std::string relative;
  Role role = Role::Library;
  bool is_native = false;
  // It lies under a named path. The others are context.
  bool is_reported = false;
  // The user chose this very file, so it is an error if it cannot be read.
  bool is_named = false;
};

struct ProjectFiles {
  std::filesystem::path root;
  Settings settings;
  Origin origin = Origin::Marked;
  // That of the root's repository, or else the root.
  std::filesystem::path top;
  // By relative path.
  std::vector<ProjectFile> files;
  // Tells apart the projects that have one root but no context.
  Digest subject = 0;

  // All of the root is read, not only the named paths.
  bool has_context() const { return origin == Origin::Marked || origin == Origin::Chosen; }
};

// A walk takes it by its ending.
bool is_source_path(std::string_view path);

// These throw UsageError for a path or package that does not exist, or a faulty configuration.
// A link to a file stays where the user sees it; folders are resolved.
std::filesystem::path resolved(const std::string& given);
std::vector<ProjectFiles> discover(const CheckOptions& options, const Buffers& buffers,
                                   std::vector<SkippedFile>& skipped);

}  // namespace torchleak
