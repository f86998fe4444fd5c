#include "runner/launch/descendants.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <thread>

#include "runner/launch/process_table.h"

namespace torchleak::runner {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr auto kMoment = 2s;
constexpr auto kUntilKilled = 5s;
// A process stuck in a driver cannot even be killed.
constexpr auto kUntilAbandoned = 30s;

std::set<pid_t> children() {
  std::set<pid_t> found;
  for (const auto& [id, process] : list_processes()) {
    if (process.parent == getpid()) found.insert(id);
  }
  return found;
}

bool has_other_mounts(pid_t id) {
  std::error_code error;
  const fs::path its = fs::read_symlink("/proc/" + std::to_string(id) + "/ns/mnt", error);
  return !error && its != fs::read_symlink("/proc/self/ns/mnt", error);
}

}  // namespace

Descendants::Descendants(bool is_isolated) : inherited_(children()), is_isolated_(is_isolated) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
}

std::set<pid_t> Descendants::running() const {
  while (waitpid(-1, nullptr, WNOHANG) > 0) continue;
  std::set<pid_t> left = children();
  std::erase_if(left,
                [&](pid_t id) { return inherited_.contains(id) || (is_isolated_ && !has_other_mounts(id)); });
  return left;
}

size_t Descendants::wait_a_moment() const {
  const auto deadline = std::chrono::steady_clock::now() + kMoment;
  while (!running().empty() && std::chrono::steady_clock::now() < deadline) std::this_thread::sleep_for(20ms);
  return running().size();
}

size_t Descendants::end_all() const {
  wait_a_moment();
  const auto began = std::chrono::steady_clock::now();
  std::set<pid_t> asked;
  for (;; std::this_thread::sleep_for(20ms)) {
    const std::set<pid_t> left = running();
    const auto waited = std::chrono::steady_clock::now() - began;
    // One that is exiting has lost its mounts already, and so is not among those left.
    const bool is_one_exiting = std::ranges::any_of(children(), [&](pid_t id) { return asked.contains(id); });
    if ((left.empty() && !is_one_exiting) || waited > kUntilAbandoned) return asked.size();
    for (const pid_t id : left) {
      if (asked.insert(id).second) kill(id, SIGTERM);
      if (waited > kUntilKilled) kill(id, SIGKILL);
    }
  }
}

}  // namespace torchleak::runner
