// Tells a signal that was sent to the whole job from one that was sent to torchleak alone.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <string>
#include <vector>

namespace torchleak::runner {

// A signal does not say who else got it. So an idle process stands beside the command: in its process
// group and its cgroup, and with its words on its command line. What reaches that one reached the command.
class SignalWitness {
 public:
  // Signals must be blocked, and the witness inherits that.
  SignalWitness(pid_t command, const std::vector<std::string>& words);
  SignalWitness(const SignalWitness&) = delete;
  SignalWitness& operator=(const SignalWitness&) = delete;
  ~SignalWitness();

  // Waits a moment, since a scheduler may signal the processes one by one.
  bool has_seen(int signal);
  // Call it a few times a second, while no signal waits.
  void forget_old_signals();

 private:
  void collect();

  pid_t command_;
  pid_t witness_ = -1;
  int socket_ = -1;
  sigset_t seen_{};
  std::chrono::steady_clock::time_point collected_at_;
};

}  // namespace torchleak::runner
