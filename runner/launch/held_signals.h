// Makes the signals that torchleak gets wait to be fetched, while a command runs.
#pragma once

#include <csignal>

namespace torchleak::runner {

class HeldSignals {
 public:
  HeldSignals();
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals();

  // Puts back what torchleak inherited, for a child that is about to become the command.
  void release() const;
  // Its number is 0 if none came.
  siginfo_t next(long milliseconds) const;

 private:
  sigset_t held_{};
  sigset_t mask_before_{};
  sighandler_t on_child_before_;
};

// It is one of those that end a job, and was not set to be ignored, as by `nohup`.
bool asks_to_stop(int signal);
// Stops torchleak as Ctrl-Z does, so that the shell gets the terminal back.
void suspend();

}  // namespace torchleak::runner
