#include "app/project/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

namespace torchleak {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_with_errno() { throw FileError(std::generic_category().message(errno)); }

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {
    if (number < 0) fail_with_errno();
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(number_); }
  int number() const { return number_; }

 private:
  int number_;
};

void write_all(const Descriptor& file, std::string_view content) {
  while (!content.empty()) {
    const ssize_t count = write(file.number(), content.data(), content.size());
    if (count < 0 && errno != EINTR) fail_with_errno();
    if (count > 0) content.remove_prefix(static_cast<size_t>(count));
  }
}

}  // namespace

bool is_present(const fs::path& path) { return access(path.c_str(), F_OK) == 0; }

bool is_under(const fs::path& path, const fs::path& folder) {
  const std::string& start = folder.native();
  const std::string& whole = path.native();
  return whole.starts_with(start) &&
         (whole.size() == start.size() || start.ends_with('/') || whole[start.size()] == '/');
}

std::string_view below(const fs::path& path, const fs::path& folder) {
  const std::string_view rest = std::string_view(path.native()).substr(folder.native().size());
  return rest.substr(rest.starts_with('/') ? 1 : 0);
}

void require_within_limit(size_t bytes, size_t max_bytes) {
  if (bytes > max_bytes)
    throw FileError("larger than the limit of " + std::to_string(max_bytes >> 20U) + " MiB");
}

std::string read_file(const fs::path& path, size_t max_bytes) {
  // Opening a FIFO must not wait for a writer.
  const Descriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  struct stat status{};
  if (fstat(file.number(), &status) != 0) fail_with_errno();
  if (!S_ISREG(status.st_mode)) throw FileError("not a regular file");
  require_within_limit(static_cast<size_t>(status.st_size), max_bytes);
  std::string bytes(static_cast<size_t>(status.st_size), '\0');
  size_t filled = 0;
  while (filled < bytes.size()) {
    const ssize_t count = read(file.number(), bytes.data() + filled, bytes.size() - filled);
    if (count < 0 && errno != EINTR) fail_with_errno();
    if (count == 0) break;
    if (count > 0) filled += static_cast<size_t>(count);
  }
  bytes.resize(filled);
  return bytes;
}

std::string read_if_present(const fs::path& path) {
  try {
    return read_file(path);
  } catch (const FileError&) {
    return {};
  }
}

void replace_file(const fs::path& path, std::string_view expected, std::string_view content) {
  std::error_code error;
  const fs::path target = fs::canonical(path, error);
  if (error) throw FileError(error.message());
  struct stat status{};
  if (stat(target.c_str(), &status) != 0 || access(target.c_str(), W_OK) != 0) fail_with_errno();
  if ((status.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) == 0) throw FileError("it is read-only");

  std::string temporary = (target.parent_path() / ".torchleak-XXXXXX").string();
  const Descriptor file(mkstemp(temporary.data()));
  try {
    write_all(file, content);
    // Only root may give a file away; anyone else becomes its owner, as with any editor that renames.
    if (fchown(file.number(), status.st_uid, status.st_gid) != 0 && errno != EPERM) fail_with_errno();
    if (fchmod(file.number(), status.st_mode & ~static_cast<mode_t>(S_IFMT)) != 0 ||
        fsync(file.number()) != 0)
      fail_with_errno();
    if (read_file(target, SIZE_MAX) != expected) throw FileError("it changed after it was read");
    if (rename(temporary.c_str(), target.c_str()) != 0) fail_with_errno();
  } catch (const FileError&) {
    unlink(temporary.c_str());
    throw;
  }
}

void write_file(const fs::path& path, std::string_view content) {
  if (is_present(path)) {
    replace_file(path, read_file(path, SIZE_MAX), content);
    return;
  }
  const std::string temporary = path.string() + "." + std::to_string(getpid()) + ".part";
  const Descriptor file(open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  try {
    write_all(file, content);
    if (fsync(file.number()) != 0 || rename(temporary.c_str(), path.c_str()) != 0) fail_with_errno();
  } catch (const FileError&) {
    unlink(temporary.c_str());
    throw;
  }
}

const fs::path& working_directory() {
  static const fs::path folder = [] {
    std::error_code error;
    const fs::path current = fs::current_path(error);
    return error ? fs::path("/") : current;
  }();
  return folder;
}

std::string shown_path(const fs::path& absolute) {
  return absolute.lexically_proximate(working_directory()).generic_string();
}

}  // namespace torchleak
