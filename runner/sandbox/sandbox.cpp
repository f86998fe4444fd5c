#include "runner/sandbox/sandbox.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "runner/error.h"
#include "runner/sandbox/mounts.h"
#include "runner/sandbox/private_root.h"
#include "runner/undo/layout.h"

namespace torchleak::runner {
namespace {

namespace fs = std::filesystem;

// Not every file system can hold an overlay's changes; another overlay, as in a container, cannot.
void try_overlay_in(const fs::path& folder) {
  enter_mount_namespace();
  for (const char* name : {"lower", "upper", "root"}) fs::create_directory(folder / name);
  make_whiteout(folder / "upper/gone");
  if (!mount_overlay(folder / "lower", folder, folder / "root"))
    throw_system_error("mount an overlay in " + folder.parent_path().parent_path().string());
  if (!std::ofstream(folder / "root/new")) throw_system_error("write to an overlay");
}

std::unique_ptr<ScratchFolder> folder_for_overlays() {
  std::string first_failure;
  for (const fs::path& parent : {temporary_folder(), fs::path("/var/tmp"), fs::path("/dev/shm")}) {
    if (!first_failure.empty() && access(parent.c_str(), W_OK) != 0) continue;
    auto folder = std::make_unique<ScratchFolder>(parent);
    const ScratchFolder trial(folder->path());
    const std::string failure = failure_of([&] { try_overlay_in(trial.path()); });
    if (failure.empty()) return folder;
    if (first_failure.empty()) first_failure = failure;
  }
  throw RunError(first_failure);
}

// As from `3>results.txt`. Through these, the run would reach real files.
void mute_inherited_files() {
  const int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc/self/fd")) {
    const int file = std::stoi(entry.path().filename());
    if (file <= STDERR_FILENO || fcntl(file, F_GETFD) != 0) continue;
    if ((fcntl(file, F_GETFL) & O_ACCMODE) != O_RDONLY || entry.is_directory()) dup2(nowhere, file);
  }
}

// Each as its port and its address.
std::map<std::string, std::string> addresses_in(const fs::path& folder) {
  std::map<std::string, std::string> addresses;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    std::string port;
    std::istringstream words(entry.path().filename());
    words >> port;
    words >> addresses[port];
  }
  return addresses;
}

// Zero if there is no such file.
std::pair<time_t, long> time_of_last_change(const fs::path& path) {
  struct stat status{};
  lstat(path.c_str(), &status);
  return {status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

}  // namespace

Sandbox::Sandbox() : log_(folder_for_overlays()) {
  for (const char* name : {undo::kOriginals, undo::kConnections, undo::kListeners})
    fs::create_directory(log_->path() / name);
}

Recording Sandbox::record_first(Setup setup, const Plan& plan) const {
  if (!std::ofstream(log_->path() / undo::kLock)) throw_system_error("write to " + log_->path().string());
  setup.undo_log = log_->path();
  return record(setup, plan);
}

Recording Sandbox::record_again(Setup setup, const Plan& plan) const {
  const ScratchFolder stage(log_->path());
  // Standard output may be a file of results.
  setup.diverts_output = true;
  setup.isolate = [&](const std::vector<fs::path>& shared) {
    mute_inherited_files();
    enter_private_root(Originals(log_->path()), stage.path(), shared);
  };
  Recording recording = record(setup, plan);
  require_no_unseen_change(stage.path());
  return recording;
}

std::optional<std::string> Sandbox::outside_service() const {
  const auto own = addresses_in(log_->path() / undo::kListeners);
  for (const auto& [port, address] : addresses_in(log_->path() / undo::kConnections)) {
    if (own.contains(port)) continue;
    return address.find(':') == std::string::npos ? address + ':' + port
                                                  : fmt::format("[{}]:{}", address, port);
  }
  return std::nullopt;
}

void Sandbox::require_all_originals() const {
  const fs::path gap = log_->path() / undo::kGap;
  if (!fs::exists(fs::symlink_status(gap))) return;
  int error = ENOSPC;
  std::string path = "a file";
  if (fs::is_symlink(gap))
    std::getline(std::istringstream(fs::read_symlink(gap)) >> error >> std::ws, path, '\0');
  throw_system_error(fmt::format("keep a copy of {} in {}", path, log_->path().parent_path().string()),
                     error);
}

// A static program, or one with a cleared environment, has no undo log. The later run shows what it writes.
void Sandbox::require_no_unseen_change(const fs::path& stage) const {
  const Originals originals(log_->path());
  const auto began = time_of_last_change(log_->path() / undo::kLock);
  for (const fs::path& file : files_written_on(stage)) {
    if (!originals.has_changed(file) && time_of_last_change(file) > began)
      throw RunError(fmt::format("{} was changed by a process that torchleak cannot follow", file.string()));
  }
}

}  // namespace torchleak::runner
