#include "runner/sandbox/inherited_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <iostream>
#include <vector>

#include "runner/error.h"

namespace torchleak::runner {
namespace {

namespace fs = std::filesystem;

fs::path path_of(int file) { return "/proc/self/fd/" + std::to_string(file); }

std::vector<int> inherited_files() {
  std::vector<int> files;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc/self/fd")) {
    const int file = std::stoi(entry.path().filename());
    if (fcntl(file, F_GETFD) == 0) files.push_back(file);
  }
  return files;
}

bool is_input(int file) {
  std::error_code ignored;
  return file == STDIN_FILENO ||
         ((fcntl(file, F_GETFL) & O_ACCMODE) == O_RDONLY && !fs::is_directory(path_of(file), ignored));
}

}  // namespace

InputPositions::InputPositions() {
  for (const int file : inherited_files()) {
    if (is_input(file)) offsets_[file] = lseek(file, 0, SEEK_CUR);
  }
}

void InputPositions::rewind() const {
  for (const auto& [file, offset] : offsets_) lseek(file, offset, SEEK_SET);
}

ErrorRelay::ErrorRelay(const fs::path& folder) {
  std::error_code ignored;
  if (!fs::is_regular_file(path_of(STDERR_FILENO), ignored)) return;
  file_ = folder / "errors";
  if (!std::ofstream(file_)) throw_system_error("create " + file_.string());
  reader_.open(file_, std::ios::binary);
}

void ErrorRelay::redirect_outputs() const {
  const int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
  for (const int file : inherited_files()) {
    if (file > STDERR_FILENO && !is_input(file)) dup2(nowhere, file);
  }
  if (!file_.empty() && dup2(open(file_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC), STDERR_FILENO) < 0)
    throw_system_error("open " + file_.string());
}

void ErrorRelay::pass_on() {
  if (reader_.is_open() && reader_.rdbuf()->sgetc() != EOF) std::cerr << reader_.rdbuf();
}

bool is_held_open(const fs::path& path) {
  for (const fs::directory_entry& process : fs::directory_iterator("/proc")) {
    std::error_code error;
    for (fs::directory_iterator file(process.path() / "fd", error); !error && file != fs::end(file);
         file.increment(error)) {
      std::error_code closed;
      if (fs::read_symlink(*file, closed) == path) return true;
    }
  }
  return false;
}

}  // namespace torchleak::runner
