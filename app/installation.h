// Finds the files that are installed beside the program.
#pragma once

#include <filesystem>

namespace torchleak {

inline std::filesystem::path libexec_folder() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path().parent_path() /
         "libexec/torchleak";
}

}  // namespace torchleak
