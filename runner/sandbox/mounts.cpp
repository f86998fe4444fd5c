#include "runner/sandbox/mounts.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <mntent.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "runner/error.h"

namespace torchleak::runner {
namespace {

namespace fs = std::filesystem;

void mount_or_throw(const fs::path& source, const fs::path& target, unsigned long flags,
                    const char* type = nullptr) {
  if (mount(source.c_str(), target.c_str(), type, flags, nullptr) != 0)
    throw_system_error("mount " + source.string());
}

void set_up_user(const char* file, const std::string& text) {
  if (!(std::ofstream(file) << text).flush()) throw_system_error("set up a user namespace");
}

bool is_under(const fs::path& path, const fs::path& folder) {
  const auto [in_folder, in_path] = std::ranges::mismatch(folder, path);
  return in_folder == folder.end() && in_path != path.end();
}

}  // namespace

void enter_mount_namespace() {
  const uid_t user = geteuid();
  const gid_t group = getegid();
  if (unshare(CLONE_NEWNS) != 0) {
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0) throw_system_error("make a user namespace");
    set_up_user("/proc/self/setgroups", "deny");
    set_up_user("/proc/self/uid_map", fmt::format("{0} {0} 1", user));
    set_up_user("/proc/self/gid_map", fmt::format("{0} {0} 1", group));
  }
  mount_or_throw("/", "/", MS_REC | MS_PRIVATE);
}

MountTable::MountTable() {
  FILE* table = setmntent("/proc/self/mounts", "re");
  if (table == nullptr) throw_system_error("read /proc/self/mounts");
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread runs
  while (const mntent* entry = getmntent(table)) types_[entry->mnt_dir] = entry->mnt_type;
  endmntent(table);
}

std::set<fs::path> MountTable::beneath(const fs::path& folder) const {
  std::set<fs::path> found;
  // Paths are ordered by their parts, so what lies under a folder follows it.
  for (auto entry = types_.upper_bound(folder); entry != types_.end() && is_under(entry->first, folder);
       ++entry) {
    if (found.empty() || !is_under(entry->first, *found.rbegin())) found.insert(entry->first);
  }
  return found;
}

bool MountTable::is_automounted(const fs::path& folder) const {
  return types_.contains(folder) && types_.at(folder) == "autofs";
}

bool mount_overlay(const fs::path& lower, const fs::path& layers, const fs::path& target) {
  fs::create_directories(layers / "upper");
  fs::create_directories(layers / "work");
  // The options name folders through descriptors, because a path may hold their separators.
  const int below = open(lower.c_str(), O_PATH | O_CLOEXEC);
  const int above = open(layers.c_str(), O_PATH | O_CLOEXEC);
  const std::string options = fmt::format(
      "userxattr,lowerdir={0}{1},upperdir={0}{2}/upper,workdir={0}{2}/work", "/proc/self/fd/", below, above);
  const bool is_mounted = mount("torchleak", target.c_str(), "overlay", 0, options.c_str()) == 0;
  const int error = errno;
  close(below);
  close(above);
  errno = error;
  return is_mounted;
}

void bind_with_submounts(const fs::path& source, const fs::path& target) {
  mount_or_throw(source, target, MS_BIND | MS_REC);
}

void bind_read_only(const fs::path& source, const fs::path& target) {
  // What cannot be reached stays out.
  if (mount(source.c_str(), target.c_str(), nullptr, MS_BIND, nullptr) != 0) return;
  struct statvfs current{};
  statvfs(target.c_str(), &current);
  // A user namespace may not lift these.
  const unsigned long kept = current.f_flag & (ST_NOSUID | ST_NODEV | ST_NOEXEC);
  mount_or_throw(source, target, MS_REMOUNT | MS_BIND | MS_RDONLY | kept);
}

bool can_show_without_submounts(const fs::path& folder, const fs::path& target) {
  if (mount(folder.c_str(), target.c_str(), nullptr, MS_BIND, nullptr) != 0) return false;
  if (umount2(target.c_str(), MNT_DETACH) != 0) throw_system_error("unmount " + target.string());
  return true;
}

void mount_memory(const fs::path& target) { mount_or_throw("tmpfs", target, 0, "tmpfs"); }

void begin_root(const fs::path& folder) {
  mount_or_throw(folder, folder, MS_BIND);
  mount_or_throw(folder, folder, MS_UNBINDABLE);
}

void switch_root(const fs::path& folder) {
  fs::current_path(folder);
  mount_or_throw(".", "/", MS_MOVE);
  if (chroot(".") != 0) throw_system_error("change the root");
}

}  // namespace torchleak::runner
