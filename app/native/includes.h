// Which of a project's files include which, judging by their names alone.
#pragma once

#include <filesystem>
#include <optional>
#include <span>

#include "app/native/scan.h"

namespace torchleak {

struct ScannedFile {
  const std::filesystem::path* path = nullptr;
  const Scan* scan = nullptr;
};

// Files are given by their index among those that it was made from.
class Includes {
 public:
  explicit Includes(std::span<const ScannedFile> files);

  // The file itself first, and then all that it reaches.
  std::vector<size_t> reached_from(size_t file) const;
  // The folders in which those are found.
  std::vector<std::string> folders_for(size_t file) const;
  // For an `.inl`, `.ipp` or `.tpp` file, the one whose declarations it continues.
  std::optional<size_t> includer_of_fragment(size_t file) const;

 private:
  struct Include {
    size_t header = 0;
    std::string_view name;
  };

  std::span<const ScannedFile> files_;
  std::vector<std::vector<Include>> includes_;
};

}  // namespace torchleak
