// Keeps a later run from the files that the shell opened for the first, as with `<input 3>results 2>log`.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <fstream>
#include <map>

namespace torchleak::runner {

// Remembers where each input stands.
class InputPositions {
 public:
  InputPositions();

  void rewind() const;

 private:
  std::map<int, off_t> offsets_;
};

// Opening /dev/stderr to write would empty a real log, so a run writes to another file, which is copied
// there.
class ErrorRelay {
 public:
  explicit ErrorRelay(const std::filesystem::path& folder);

  // In the new process. Its other outputs go to /dev/null.
  void redirect_outputs() const;
  void pass_on();

 private:
  // Empty unless standard error is a regular file.
  std::filesystem::path file_;
  std::ifstream reader_;
};

// A process of this user has it open, as the shell or `tee` has a log.
bool is_held_open(const std::filesystem::path& path);

}  // namespace torchleak::runner
