#include "runner/launch/held_signals.h"

#include <initializer_list>

namespace torchleak::runner {

// With SIGCHLD ignored, the command's exit status would be thrown away.
HeldSignals::HeldSignals() : on_child_before_(std::signal(SIGCHLD, SIG_DFL)) {
  sigfillset(&held_);
  // The terminal sends these to the whole group, to stop it.
  for (const int number : {SIGTTIN, SIGTTOU}) sigdelset(&held_, number);
  pthread_sigmask(SIG_BLOCK, &held_, &mask_before_);
}

HeldSignals::~HeldSignals() {
  while (next(0).si_signo != 0) continue;
  release();
}

void HeldSignals::release() const {
  std::signal(SIGCHLD, on_child_before_);
  pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr);
}

siginfo_t HeldSignals::next(long milliseconds) const {
  siginfo_t signal{};
  const timespec timeout{.tv_sec = 0, .tv_nsec = milliseconds * 1'000'000};
  return sigtimedwait(&held_, &signal, &timeout) > 0 ? signal : siginfo_t{};
}

bool asks_to_stop(int signal) {
  if (signal != SIGINT && signal != SIGTERM && signal != SIGHUP && signal != SIGQUIT) return false;
  struct sigaction action{};
  sigaction(signal, nullptr, &action);
  return action.sa_handler != SIG_IGN;
}

void suspend() {
  sigset_t signals;
  sigpending(&signals);
  if (sigismember(&signals, SIGCONT) == 1) return;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTSTP);
  raise(SIGTSTP);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

}  // namespace torchleak::runner
