// Places as a code host knows them: by path from the repository's top, in the files as they are stored.
#pragma once

#include "app/project/stored_file.h"
#include "app/report.h"

namespace torchleak {

class RepositoryView {
 public:
  explicit RepositoryView(const Report& report);

  const std::filesystem::path& top() const { return top_; }
  // With links resolved. It is absolute if the file lies outside the top.
  std::string path_of(const std::filesystem::path& file) const;
  std::string path_of(const Location& location) const {
    return path_of(report_.files.at(location.source).absolute);
  }
  // These throw UsageError if a notebook has changed since it was checked.
  const StoredFile& file_of(const Source* source);
  Location stored(const Location& location);

 private:
  const Report& report_;
  std::filesystem::path top_;
  std::unordered_map<const Source*, StoredFile> files_;
};

// "`message` (cell 3, line 2)" in a notebook, whose stored lines say little.
std::string with_cell(const std::string& message, const Location& location);

}  // namespace torchleak
