#include "app/project/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <climits>
#include <cstdlib>
#include <map>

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

// Access lists and security labels are among them.
std::map<std::string, std::string> extended_attributes(const Descriptor& file) {
  const auto fetch = [](const auto& call) {
    std::string bytes(static_cast<size_t>(std::max<ssize_t>(call(nullptr, 0), 0)), '\0');
    bytes.resize(static_cast<size_t>(std::max<ssize_t>(call(bytes.data(), bytes.size()), 0)));
    return bytes;
  };
  const std::string names =
      fetch([&](char* into, size_t size) { return flistxattr(file.number(), into, size); });
  std::map<std::string, std::string> attributes;
  for (size_t at = 0; at < names.size(); at = names.find('\0', at) + 1) {
    const char* name = &names[at];
    attributes[name] =
        fetch([&](char* into, size_t size) { return fgetxattr(file.number(), name, into, size); });
  }
  return attributes;
}

// Whether renaming `copy` over `original` would change nothing but the content.
bool can_stand_in(const Descriptor& copy, const Descriptor& original, const struct stat& status) {
  return status.st_nlink == 1 && fchown(copy.number(), status.st_uid, status.st_gid) == 0 &&
         fchmod(copy.number(), status.st_mode & ~static_cast<mode_t>(S_IFMT)) == 0 &&
         extended_attributes(copy) == extended_attributes(original);
}

// It does not empty the file first, so the old text keeps its room on a full disk.
void overwrite(const Descriptor& file, std::string_view content) {
  if (lseek(file.number(), 0, SEEK_SET) != 0) fail_with_errno();
  write_all(file, content);
  if (ftruncate(file.number(), static_cast<off_t>(content.size())) != 0 || fsync(file.number()) != 0)
    fail_with_errno();
}

bool restores(const Descriptor& file, std::string_view content) {
  try {
    overwrite(file, content);
    return true;
  } catch (const FileError&) {
    return false;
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

  const Descriptor original(open(target.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));

  // The whole new text is on the disk, under a name that tells whose it is, before the file is touched.
  const std::string name = target.filename().string().substr(0, NAME_MAX / 2);
  std::string temporary = (target.parent_path() / (name + ".torchleak-XXXXXX")).string();
  const Descriptor copy(mkstemp(temporary.data()));
  bool is_in_place = false;
  try {
    write_all(copy, content);
    const bool is_renamed = can_stand_in(copy, original, status);
    if (fsync(copy.number()) != 0) fail_with_errno();
    // The same change may have come through another link.
    if (const std::string now = read_file(target, SIZE_MAX); now != expected && now != content)
      throw FileError("it changed after it was read");
    if (is_renamed) {
      if (rename(temporary.c_str(), target.c_str()) != 0) fail_with_errno();
      return;
    }
    is_in_place = true;
    overwrite(original, content);
  } catch (const FileError& failure) {
    if (is_in_place && !restores(original, expected))
      throw std::runtime_error(shown_path(target) + " is half written (" + failure.what() +
                               "); its whole new text is in " + shown_path(temporary));
    unlink(temporary.c_str());
    throw;
  }
  unlink(temporary.c_str());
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
