#include "app/output/repository_view.h"

#include <fmt/core.h>

#include <algorithm>

#include "app/project/roots.h"

namespace torchleak {
namespace {

namespace fs = std::filesystem;

// The working directory's repository comes first, so that a submodule's files keep its folder in their paths.
fs::path top_for(const Report& report) {
  const fs::path& here = working_directory();
  if (report.projects.empty()) return here;
  const fs::path& top = report.projects.front().top;
  if (const std::optional<fs::path> own = repository_of(here); own && is_under(top, *own)) return *own;
  return is_present(top / ".git") || !is_under(top, here) ? top : here;
}

}  // namespace

RepositoryView::RepositoryView(const Report& report) : report_(report), top_(top_for(report)) {}

std::string RepositoryView::path_of(const fs::path& file) const {
  std::error_code error;
  const fs::path real = fs::canonical(file, error);
  if (!error && is_under(real, top_)) return std::string(below(real, top_));
  return std::string(is_under(file, top_) ? below(file, top_) : file.native());
}

const StoredFile& RepositoryView::file_of(const Source* source) {
  const FileInfo& file = report_.files.at(source);
  try {
    return files_.try_emplace(source, *source, file.absolute).first->second;
  } catch (const FileError& error) {
    throw UsageError(fmt::format("{}: {}", file.shown, error.what()));
  }
}

Location RepositoryView::stored(const Location& location) {
  const StoredFile& file = file_of(location.source);
  return {&file.source(), file.range_of(location.range)};
}

std::string with_cell(const std::string& message, const Location& location) {
  const Place place = location.source->place(location.range.begin);
  return place.cell == 0 ? message : fmt::format("{} (cell {}, line {})", message, place.cell, place.line);
}

}  // namespace torchleak
