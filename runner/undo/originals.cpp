#include "runner/undo/originals.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "runner/undo/layout.h"
#include "runner/undo/real_path.h"

namespace torchleak::undo {
namespace {

// Limits for all copies together. The program waits for each, and may need the same disk.
constexpr uint64_t kMostBytes = uint64_t{16} << 30U;
constexpr uint64_t kShareOfFreeSpace = 4;

// One process of the job saves at a time. It fails once the undo log is gone.
class Lock {
 public:
  Lock() : file_(open(Path("%s/%s", log_folder(), kLock).c_str(), O_RDWR | O_CLOEXEC)) {
    TEMP_FAILURE_RETRY(flock(file_, LOCK_EX));
  }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() {
    // A child that another thread has forked meanwhile shares the lock, so closing would not do.
    flock(file_, LOCK_UN);
    close(file_);
  }

  explicit operator bool() const { return file_ >= 0; }

  // False, with `errno`, if a copy of this size would be too much.
  bool reserve(uint64_t size) const {
    uint64_t total = 0;
    struct statvfs disk{};
    rlimit limit{};
    if (pread(file_, &total, sizeof(total), 0) < 0 || fstatvfs(file_, &disk) != 0 ||
        getrlimit(RLIMIT_FSIZE, &limit) != 0)
      return false;
    const uint64_t room = std::min(kMostBytes, (disk.f_bavail * disk.f_frsize + total) / kShareOfFreeSpace);
    total += size;
    errno = ENOSPC;
    // Writing past the limit would raise SIGXFSZ.
    return total <= room && std::max<uint64_t>(size, sizeof(total)) <= limit.rlim_cur &&
           pwrite(file_, &total, sizeof(total), 0) > 0;
  }

 private:
  int file_;
};

Path mirror_of(const Path& path) { return Path("%s/%s%s", log_folder(), kOriginals, path.c_str()); }

// 0 if there is nothing.
mode_t mode_of(const Path& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 ? status.st_mode : 0;
}

bool is_stored_file(std::string_view path) {
  if (path.empty() || path.starts_with("/proc/") || path.starts_with("/sys/")) return false;
  return !path.starts_with("/dev/") || path.starts_with("/dev/shm/");
}

// What lies under something that was no folder did not exist.
bool is_known(const Path& path) { return mode_of(mirror_of(path)) != 0 || errno == ENOTDIR; }

bool has_gap() { return mode_of(Path("%s/%s", log_folder(), kGap)) != 0; }

// A link takes no block of a full disk, and no limit on the size of files applies to it.
void note_gap(const Path& path, int error) {
  const Path gap("%s/%s", log_folder(), kGap);
  if (symlink(Path("%d %s", error, path.c_str()).c_str(), gap.c_str()) != 0) mkfifo(gap.c_str(), S_IRUSR);
}

bool set_times(const Path& path, const struct stat& status) {
  const std::array<timespec, 2> times{status.st_atim, status.st_mtim};
  return utimensat(AT_FDCWD, path.c_str(), times.data(), AT_SYMLINK_NOFOLLOW) == 0;
}

bool copy_content(int from, int to, const struct stat& status) {
  ssize_t sent = 0;
  for (off_t offset = 0; offset < status.st_size;) {
    sent = TEMP_FAILURE_RETRY(sendfile(to, from, &offset, static_cast<size_t>(status.st_size - offset)));
    if (sent <= 0) break;
  }
  return sent >= 0 && fchmod(to, (status.st_mode & ACCESSPERMS) | S_IRUSR) == 0;
}

// It gets its name when it is whole, since the process can be killed at any time.
bool copy_file(const Path& path, const Path& mirror, const struct stat& status) {
  const int from = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (from < 0) return false;
  const Path partial("%s/partial", log_folder());
  unlink(partial.c_str());
  const int to = open(partial.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR);
  const bool is_copied =
      to >= 0 && copy_content(from, to, status) && rename(partial.c_str(), mirror.c_str()) == 0;
  const int error = errno;
  close(from);
  close(to);
  errno = error;
  return is_copied;
}

bool copy_link(const Path& path, const Path& mirror) {
  Path target;
  char* end = std::ranges::copy(kDeadEnd, target.data()).out;
  end[std::max<ssize_t>(readlink(path.c_str(), end, PATH_MAX - kDeadEnd.size() - 1), 0)] = '\0';
  return symlink(target.c_str(), mirror.c_str()) == 0;
}

bool save_entry(const Path& path, bool is_new, const Lock& lock) {
  const Path mirror = mirror_of(path);
  struct stat status{};
  if (is_new || lstat(path.c_str(), &status) != 0) return mkfifo(mirror.c_str(), S_IRUSR) == 0;
  if (S_ISREG(status.st_mode)) {
    if (!lock.reserve(static_cast<uint64_t>(status.st_size)) || !copy_file(path, mirror, status))
      return false;
  } else if (S_ISDIR(status.st_mode)) {
    if (mkdir(mirror.c_str(), S_IRWXU) != 0 ||
        chmod(mirror.c_str(), (status.st_mode & ACCESSPERMS) | S_IRWXU) != 0)
      return false;
  } else if (!S_ISLNK(status.st_mode)) {
    return true;
  } else if (!copy_link(path, mirror)) {
    return false;
  }
  return set_times(mirror, status);
}

// Saves the folders on the way to it too.
void save(const Path& path, bool is_new = false) {
  if (!is_stored_file(path.c_str()) || is_known(path) || has_gap()) return;
  const Lock lock;
  Path parent = mirror_of({});
  for (const char* end = path.c_str(); lock && *end != '\0';) {
    end = strchrnul(end + 1, '/');
    const Path part("%.*s", static_cast<int>(end - path.c_str()), path.c_str());
    if (struct stat folder{}; !is_known(part) && lstat(parent.c_str(), &folder) == 0) {
      if (!save_entry(part, is_new && *end == '\0', lock)) return note_gap(part, errno);
      // A program may choose the newest of several folders.
      set_times(parent, folder);
    }
    parent = mirror_of(part);
  }
}

// Renaming a folder removes all that is in it, and makes it anew elsewhere.
void save_moved(const Path& from, const Path& to) {
  save(from);
  save(to);
  DIR* entries = S_ISDIR(mode_of(from)) ? opendir(from.c_str()) : nullptr;
  if (entries == nullptr) return;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the stream is this call's own
  for (const dirent* entry = nullptr; !has_gap() && (entry = readdir(entries)) != nullptr;) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..")
      save_moved(Path("%s/%s", from.c_str(), entry->d_name), Path("%s/%s", to.c_str(), entry->d_name));
  }
  closedir(entries);
  if (const mode_t mode = mode_of(mirror_of(from)); S_ISDIR(mode))
    chmod(mirror_of(from).c_str(), mode | kWholeFolder);
}

}  // namespace

void before_creating(int folder, const char* name) {
  const Entry entry;
  if (!entry) return;
  if (const Path path = real_path_of_entry(folder, name); mode_of(path) == 0) save(path);
}

void after_creating(const char* name) {
  if (const Entry entry; entry) save(real_path_of_entry(AT_FDCWD, name), true);
}

void before_opening(int folder, const char* name, int flags) {
  const bool may_change = (flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC) != 0;
  if (!may_change && (flags & O_CREAT) == 0) return;
  const Entry entry;
  if (!entry) return;
  const Path path = real_path_of_target(folder, name);
  const bool is_refused = (flags & O_EXCL) != 0 || faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0;
  struct stat status{};
  if (lstat(path.c_str(), &status) == 0 ? !may_change || is_refused : (flags & O_CREAT) == 0) return;
  // Its other names would show the change.
  if (S_ISREG(status.st_mode) && status.st_nlink > 1 && !is_known(path)) return note_gap(path, EMLINK);
  save(path);
}

void before_touching(int folder, const char* name) {
  const Entry entry;
  if (!entry) return;
  if (const Path path = real_path_of_target(folder, name); mode_of(path) != 0) save(path);
}

void before_removing(int folder, const char* name) {
  const Entry entry;
  if (!entry) return;
  if (const Path path = real_path_of_entry(folder, name); mode_of(path) != 0) save(path);
}

void before_renaming(int old_folder, const char* old_name, int new_folder, const char* new_name) {
  const Entry entry;
  if (!entry) return;
  const Path from = real_path_of_entry(old_folder, old_name);
  const Path to = real_path_of_entry(new_folder, new_name);
  if (mode_of(from) != 0 && !to.empty()) save_moved(from, to);
}

}  // namespace torchleak::undo
