#include "runner/launch/descendants.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <thread>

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
  std::error_code error;
  for (fs::directory_iterator entry("/proc", error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    const auto id = static_cast<pid_t>(std::strtol(entry->path().filename().c_str(), nullptr, 10));
    std::string line;
    if (id <= 0 || !std::getline(std::ifstream(entry->path() / "stat"), line, '\0')) continue;
    // "ID (NAME) STATE PARENT", where the name can hold anything.
    char state = 0;
    pid_t parent = 0;
    std::istringstream(line.substr(line.rfind(')') + 1)) >> state >> parent;
    if (parent == getpid()) found.insert(id);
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
    if (left.empty() || waited > kUntilAbandoned) return asked.size();
    for (const pid_t id : left) {
      if (asked.insert(id).second) kill(id, SIGTERM);
      if (waited > kUntilKilled) kill(id, SIGKILL);
    }
  }
}

}  // namespace torchleak::runner
