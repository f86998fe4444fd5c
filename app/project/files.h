// Reading files, and replacing them without ever leaving one half written.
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
// Keeps permissions and ownership, and writes through symbolic links. Refuses if the file no longer holds
// `expected`.
void replace_file(const std::filesystem::path& path, std::string_view expected, std::string_view content);
// Makes the file or replaces it, in one step.
void write_file(const std::filesystem::path& path, std::string_view content);
// As it was first seen, since a server can outlive it; `/` if it was gone by then.
const std::filesystem::path& working_directory();
// Relative to the working directory, with forward slashes.
std::string shown_path(const std::filesystem::path& absolute);

}  // namespace torchleak
