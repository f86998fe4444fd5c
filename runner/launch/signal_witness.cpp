#include "runner/launch/signal_witness.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <fstream>
#include <iterator>
#include <thread>

#include "runner/error.h"
#include "runner/launch/new_process.h"

namespace torchleak::runner {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

constexpr const char* kName = "signal-witness";
// How far apart two processes can get what counts as one signal.
constexpr auto kSameSignal = 200ms;

// So `pkill -f train.py` finds the witness as it finds the command, and `pkill torchleak` does not.
void take_name(const std::vector<std::string>& words) {
  prctl(PR_SET_NAME, kName);
  std::ifstream current("/proc/self/cmdline", std::ios::binary);
  const auto room = static_cast<size_t>(std::distance(std::istreambuf_iterator<char>(current), {}));
  if (room == 0) return;
  std::string title = kName;
  for (const std::string& word : words) title += ' ' + word;
  title.resize(room - 1);
  title.copy(program_invocation_name, title.size());
}

// Signals stay pending until they are asked for, so the answer does not depend on who runs first.
void answer_until_closed(int socket) {
  sigset_t all;
  sigfillset(&all);
  const timespec no_wait{};
  for (char question = 0; read(socket, &question, 1) == 1;) {
    sigset_t pending;
    sigemptyset(&pending);
    for (int number = 0; (number = sigtimedwait(&all, nullptr, &no_wait)) > 0;) sigaddset(&pending, number);
    send(socket, &pending, sizeof(pending), MSG_NOSIGNAL);
  }
}

}  // namespace

SignalWitness::SignalWitness(pid_t command, const std::vector<std::string>& words) : command_(command) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw_system_error("make a socket");
  witness_ = fork_helper([&] {
    close(ends[0]);
    take_name(words);
    answer_until_closed(ends[1]);
    return 0;
  });
  close(ends[1]);
  socket_ = ends[0];
  // Someone may have stopped the witness.
  const timeval patience{.tv_sec = 5};
  setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
}

SignalWitness::~SignalWitness() {
  // Once it has been waited for, its number may be another process's.
  if (waitpid(witness_, nullptr, WNOHANG) == 0) {
    kill(witness_, SIGKILL);
    wait_for_exit(witness_);
  }
  close(socket_);
}

void SignalWitness::collect() {
  sigset_t pending;
  if (send(socket_, "?", 1, MSG_NOSIGNAL | MSG_DONTWAIT) == 1) {
    for (int flags = 0; TEMP_FAILURE_RETRY(recv(socket_, &pending, sizeof(pending), flags)) > 0;
         flags = MSG_DONTWAIT)
      sigorset(&seen_, &seen_, &pending);
  }
  collected_at_ = steady_clock::now();
}

bool SignalWitness::has_seen(int signal) {
  const auto deadline = steady_clock::now() + kSameSignal;
  for (;; std::this_thread::sleep_for(5ms)) {
    collect();
    if (sigismember(&seen_, signal) == 1) return true;
    if (collected_at_ > deadline) return false;
  }
}

void SignalWitness::forget_old_signals() {
  if (steady_clock::now() - collected_at_ < kSameSignal) return;
  // A command that has made a group of its own no longer gets what torchleak's group gets.
  if (getpgid(command_) != getpgrp()) setpgid(witness_, witness_);
  sigemptyset(&seen_);
  collect();
}

}  // namespace torchleak::runner
