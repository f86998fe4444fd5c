// Reading files, and replacing them so that no failure loses their text.
#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>

namespace torchleak {

inline constexpr size_t kMaxFileBytes = size_t{16} << 20U;

// Its message gives the reason alone; the caller knows the path.
struct FileError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// It is sound, but holds another language.
struct ForeignFile : FileError {
  using FileError::FileError;
};

bool is_present(const std::filesystem::path& path);
// Or the folder itself. Both are absolute and normal.
bool is_under(const std::filesystem::path& path, const std::filesystem::path& folder);
// The rest of a path that is under the folder.
std::string_view below(const std::filesystem::path& path, const std::filesystem::path& folder);
void require_within_limit(size_t bytes, size_t max_bytes = kMaxFileBytes);
std::string read_file(const std::filesystem::path& path, size_t max_bytes = kMaxFileBytes);
// Empty if it cannot be read.
std::string read_if_present(const std::filesystem::path& path);
// Keeps hard links, permissions, ownership and extended attributes, and writes through symbolic links.
// Refuses if the file no longer holds `expected`. After a FileError the file is as it was.
//
// Where a rename would lose one of those, the file is overwritten while a copy of `content` lies beside it.
// If that fails and cannot be undone, the copy stays, and the error, which is no FileError, names it.
void replace_file(const std::filesystem::path& path, std::string_view expected, std::string_view content);
// Makes the file or replaces it, in one step.
void write_file(const std::filesystem::path& path, std::string_view content);
// As it was first seen, since a server can outlive it; `/` if it was gone by then.
const std::filesystem::path& working_directory();
// Relative to the working directory, with forward slashes.
std::string shown_path(const std::filesystem::path& absolute);

}  // namespace torchleak
