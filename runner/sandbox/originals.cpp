#include "runner/sandbox/originals.h"

#include <fcntl.h>
#include <sys/xattr.h>

#include <array>

#include "runner/error.h"
#include "runner/undo/layout.h"

namespace torchleak::runner {
namespace {

namespace fs = std::filesystem;

fs::file_status status_of(const fs::path& path) {
  std::error_code unreadable;
  return fs::symlink_status(path, unreadable);
}

bool is_whole(const fs::file_status& folder) {
  return (static_cast<mode_t>(folder.permissions()) & undo::kWholeFolder) != 0;
}

void make_folder_like(const fs::path& mirror, const fs::path& copy) {
  fs::create_directory(copy);
  fs::permissions(copy, status_of(mirror).permissions() & fs::perms::all);
}

void copy_times(const fs::path& mirror, const fs::path& copy) {
  struct stat status{};
  if (lstat(mirror.c_str(), &status) != 0) return;
  const std::array<timespec, 2> times{status.st_atim, status.st_mtim};
  utimensat(AT_FDCWD, copy.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
}

// Zero if there is no such file.
std::pair<time_t, long> time_of_last_change(const fs::path& path) {
  struct stat status{};
  lstat(path.c_str(), &status);
  return {status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

// An overlay can rename only a folder that takes nothing from the layer below.
bool hide_lower_folder(const fs::path& upper) {
  return setxattr(upper.c_str(), "user.overlay.opaque", "y", 1, 0) == 0;
}

}  // namespace

void make_whiteout(const fs::path& path) {
  if (mknod(path.c_str(), S_IFCHR, 0) != 0)
    throw_system_error("make a whiteout in " + path.parent_path().string());
}

Originals::Originals(const fs::path& undo_log)
    : tree_(undo_log / undo::kOriginals), start_(undo_log / undo::kStart) {}

fs::path Originals::mirror_of(const fs::path& path) const { return tree_ / path.relative_path(); }

bool Originals::has_changed(const fs::path& path) const {
  std::error_code error;
  return fs::exists(fs::symlink_status(mirror_of(path), error)) || error == std::errc::not_a_directory;
}

bool Originals::has_unseen_change(const fs::path& path) const {
  return time_of_last_change(path) > time_of_last_change(start_) && !has_changed(path);
}

bool Originals::replaces(const fs::path& path) const {
  const fs::file_status original = status_of(mirror_of(path));
  return has_changed(path) &&
         (!fs::is_directory(original) || is_whole(original) || !fs::is_directory(status_of(path)));
}

std::set<fs::path> Originals::changed_in(const fs::path& folder) const {
  std::set<fs::path> paths;
  std::error_code unchanged;
  for (const fs::directory_entry& entry : fs::directory_iterator(mirror_of(folder), unchanged))
    paths.insert(folder / entry.path().filename());
  return paths;
}

void Originals::restore(const fs::path& path, const fs::path& copy) const {
  const fs::path mirror = mirror_of(path);
  const fs::file_status original = status_of(mirror);
  if (fs::is_symlink(original))
    fs::create_symlink(fs::read_symlink(mirror).native().substr(undo::kDeadEnd.size()), copy);
  if (fs::is_regular_file(original)) fs::copy_file(mirror, copy);
  if (fs::is_directory(original)) {
    make_folder_like(mirror, copy);
    for (const fs::path& entry : changed_in(path)) restore(entry, copy / entry.filename());
  }
  copy_times(mirror, copy);
}

void Originals::restore_over(const fs::path& folder, const fs::path& upper,
                             const std::set<fs::path>& mounted) const {
  for (const fs::path& path : changed_in(folder)) {
    const fs::path copy = upper / path.filename();
    const fs::file_status original = status_of(mirror_of(path));
    const fs::file_status current = status_of(path);
    if (fs::is_fifo(original)) {
      if (fs::exists(current)) make_whiteout(copy);
    } else if (!fs::is_directory(original) || !fs::is_directory(current)) {
      restore(path, copy);
    } else if (!mounted.contains(path)) {
      make_folder_like(mirror_of(path), copy);
      if (is_whole(original) && hide_lower_folder(copy)) {
        restore(path, copy);
      } else {
        restore_over(path, copy, mounted);
      }
    }
  }
  copy_times(has_changed(folder) ? mirror_of(folder) : folder, upper);
}

}  // namespace torchleak::runner
