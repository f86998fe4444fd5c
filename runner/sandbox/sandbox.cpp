#include "runner/sandbox/sandbox.h"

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

}  // namespace

Sandbox::Sandbox() : log_(folder_for_overlays()) {
  for (const char* name : {undo::kOriginals, undo::kConnections, undo::kListeners})
    fs::create_directory(log_->path() / name);
}

Recording Sandbox::record_first(Setup setup, const Plan& plan) const {
  for (const char* name : {undo::kLock, undo::kStart}) {
    if (!std::ofstream(log_->path() / name)) throw_system_error("write to " + log_->path().string());
  }
  setup.undo_log = log_->path();
  setup.while_waiting = [this] { give_up_if_disk_is_needed(); };
  return record(setup, plan);
}

Recording Sandbox::record_again(Setup setup, const Plan& plan) const {
  const ScratchFolder stage(log_->path());
  ErrorRelay errors(stage.path());
  inputs_.rewind();
  // Standard output may be a file of results.
  setup.diverts_output = true;
  setup.while_waiting = [&] { errors.pass_on(); };
  setup.isolate = [&](const std::vector<fs::path>& shared) {
    errors.redirect_outputs();
    enter_private_root(Originals(log_->path()), stage.path(), shared);
  };
  Recording recording = record(setup, plan);
  errors.pass_on();
  // A static program has no undo log either, but this run shows what it writes.
  for (const fs::path& file : files_written_on(stage.path())) require_no_unseen_change(file);
  return recording;
}

// The job's own output comes before the copies, which are useless anyway once one is missing.
void Sandbox::give_up_if_disk_is_needed() const {
  const fs::path gap = log_->path() / undo::kGap;
  uint64_t copied = 0;
  std::ifstream(log_->path() / undo::kLock).read(reinterpret_cast<char*>(&copied), sizeof(copied));
  std::error_code error;
  if (fs::space(log_->path(), error).available < copied) mkfifo(gap.c_str(), S_IRUSR);
  if (fs::exists(fs::symlink_status(gap, error))) fs::remove_all(log_->path() / undo::kOriginals, error);
}

std::optional<std::string> Sandbox::outside_service() const {
  const auto own = addresses_in(log_->path() / undo::kListeners);
  for (const auto& [port, address] : addresses_in(log_->path() / undo::kConnections)) {
    if (own.contains(port)) continue;
    return address.find(':') == std::string::npos ? fmt::format("{}:{}", address, port)
                                                  : fmt::format("[{}]:{}", address, port);
  }
  return std::nullopt;
}

void Sandbox::require_all_originals() const {
  if (const fs::path gap = log_->path() / undo::kGap; fs::exists(fs::symlink_status(gap))) {
    int error = ENOSPC;
    std::string path = "each changed file";
    if (fs::is_symlink(gap))
      std::getline(std::istringstream(fs::read_symlink(gap)) >> error >> std::ws, path, '\0');
    if (error == EMLINK)
      throw RunError(path + " was changed, and has other hard links; give the job a copy of it");
    throw_system_error(fmt::format("keep a copy of {} in {}", path, log_->path().parent_path().string()),
                       error);
  }
  if (!fs::exists(log_->path() / undo::kUnfollowed)) return;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(fs::current_path(),
                                              fs::directory_options::skip_permission_denied, error);
       !error && entry != fs::end(entry); entry.increment(error)) {
    if (entry->path() == log_->path()) entry.disable_recursion_pending();
    std::error_code ignored;
    if (!entry->is_directory(ignored)) require_no_unseen_change(*entry);
  }
}

void Sandbox::require_no_unseen_change(const fs::path& file) const {
  if (Originals(log_->path()).has_unseen_change(file) && !is_held_open(file))
    throw RunError(
        fmt::format("{} was changed by a process that torchleak cannot follow: a static program, or one "
                    "started without LD_PRELOAD",
                    file.string()));
}

}  // namespace torchleak::runner
