// A private folder that is removed with its owner.
#pragma once

#include <filesystem>

namespace torchleak::runner {

// TMPDIR, or else /tmp.
std::filesystem::path temporary_folder();

class ScratchFolder {
 public:
  // Throws RunError.
  explicit ScratchFolder(const std::filesystem::path& parent = temporary_folder());
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace torchleak::runner
