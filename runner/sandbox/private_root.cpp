#include "runner/sandbox/private_root.h"

#include <sys/statvfs.h>

#include <fstream>

#include "runner/error.h"
#include "runner/sandbox/mounts.h"

namespace torchleak::runner {
namespace {

namespace fs = std::filesystem;

// Each overlay has a folder in it, with its layers and a link `place` to the folder that it stands in for.
constexpr const char* kOverlays = "overlays";
constexpr const char* kSharedMemory = "/dev/shm";

bool is_read_only(const fs::path& folder) {
  struct statvfs disk{};
  return statvfs(folder.c_str(), &disk) == 0 && (disk.f_flag & ST_RDONLY) != 0;
}

// The root starts empty, and a real folder comes into it only under an overlay or read-only. So whatever
// fails, nothing real can be written.
class RootBuilder {
 public:
  RootBuilder(const Originals& originals, const fs::path& stage)
      : originals_(originals), stage_(stage), root_(stage / "root") {}

  fs::path build(const std::vector<fs::path>& shared) {
    fs::create_directory(root_);
    begin_root(root_);
    show_folder("/");
    for (const fs::path& folder : shared) {
      fs::create_directories(inside(folder));
      bind_with_submounts(folder, inside(folder));
    }
    return root_;
  }

 private:
  fs::path inside(const fs::path& path) const { return root_ / path.relative_path(); }

  // Sockets and FIFOs are left out, since they lead to programs outside.
  void show(const fs::path& path) {
    std::error_code error;
    const bool is_there = fs::exists(fs::symlink_status(inside(path), error));
    if (originals_.replaces(path)) {
      if (!is_there) originals_.restore(path, inside(path));
      return;
    }
    const fs::file_status status = fs::symlink_status(path, error);
    if (fs::is_symlink(status)) {
      fs::copy_symlink(path, inside(path), error);
    } else if (fs::is_directory(status)) {
      if (is_there || fs::create_directories(inside(path), error)) show_folder(path);
    } else if (fs::is_regular_file(status)) {
      // shm_open() makes its files past the undo log.
      if (path.parent_path() == kSharedMemory && originals_.has_unseen_change(path)) return;
      if (is_there || std::ofstream(inside(path))) bind_read_only(path, inside(path));
    }
  }

  void show_folder(const fs::path& folder) {
    if (folder == "/proc" || folder == "/sys" || folder == "/dev") return show_kernel_folder(folder);
    const std::set<fs::path> mounted = mounts_.beneath(folder);
    if (!mounts_.is_automounted(folder)) {
      if (!mounted.empty() && !can_show_without_submounts(folder, inside(folder)))
        return show_entries(folder);
      if (is_read_only(folder) || !show_under_overlay(folder, mounted))
        bind_read_only(folder, inside(folder));
    }
    for (const fs::path& point : mounted) show(point);
  }

  void show_kernel_folder(const fs::path& folder) {
    bind_with_submounts(folder, inside(folder));
    if (folder != "/dev" || !fs::is_directory(fs::symlink_status(kSharedMemory))) return;
    // A GPU can pin shared memory only if it is no disk's.
    mount_memory(inside(kSharedMemory));
    show_entries(kSharedMemory);
  }

  void show_entries(const fs::path& folder) {
    std::set<fs::path> entries = originals_.changed_in(folder);
    entries.merge(mounts_.beneath(folder));
    std::error_code unreadable;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) entries.insert(entry);
    std::set<fs::path> names;
    for (const fs::path& entry : entries) names.insert(*entry.lexically_relative(folder).begin());
    for (const fs::path& name : names) show(folder / name);
  }

  // False if its file system takes none.
  bool show_under_overlay(const fs::path& folder, const std::set<fs::path>& mounted) {
    const fs::path layers = stage_ / kOverlays / std::to_string(overlays_++);
    fs::create_directories(layers / "upper");
    fs::permissions(layers / "upper", fs::status(folder).permissions() | fs::perms::owner_all);
    fs::create_directory_symlink(folder, layers / "place");
    originals_.restore_over(folder, layers / "upper", mounted);
    if (mount_overlay(folder, layers, inside(folder))) return true;
    const int error = errno;
    if (!originals_.changed_in(folder).empty())
      throw_system_error("put an overlay on " + folder.string(), error);
    return false;
  }

  const Originals& originals_;
  const MountTable mounts_;
  fs::path stage_;
  fs::path root_;
  size_t overlays_ = 0;
};

}  // namespace

void enter_private_root(const Originals& originals, const fs::path& stage,
                        const std::vector<fs::path>& shared) {
  const fs::path working_folder = fs::current_path();
  enter_mount_namespace();
  switch_root(RootBuilder(originals, stage).build(shared));
  fs::current_path(working_folder);
}

std::vector<fs::path> files_written_on(const fs::path& stage) {
  std::vector<fs::path> files;
  std::error_code error;
  for (const fs::directory_entry& overlay : fs::directory_iterator(stage / kOverlays, error)) {
    const fs::path upper = overlay.path() / "upper";
    const fs::path place = fs::read_symlink(overlay.path() / "place");
    for (const fs::directory_entry& entry :
         fs::recursive_directory_iterator(upper, fs::directory_options::skip_permission_denied, error)) {
      if (fs::is_regular_file(entry.symlink_status(error)))
        files.push_back(place / entry.path().lexically_relative(upper));
    }
  }
  return files;
}

}  // namespace torchleak::runner
