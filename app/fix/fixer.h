// Chooses which fixes to apply together, and writes them.
#pragma once

#include "app/report.h"

namespace torchleak {

struct FileChange {
  const Source* source = nullptr;
  // In order, and not overlapping.
  std::vector<Edit> edits;
  size_t fixes = 0;
};

// Only files under the named paths are changed. Of two fixes that touch the same text, the first is taken.
std::vector<FileChange> plan_changes(const Report& report, Applicability least);

// These throw FileError, leaving the file as it is.
std::string fixed_text(const FileChange& change);
std::string patch_of(const FileChange& change, const FileInfo& file, bool is_for_people);
void write_change(const FileChange& change, const FileInfo& file);

}  // namespace torchleak
