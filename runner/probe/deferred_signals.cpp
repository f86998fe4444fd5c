// Keeps the program's Python signal handlers waiting while the agent works on the main thread.
//
// The agent catches errors, turns off the collector and runs finalizers, so a handler that ran there would
// not have its usual effect. Blocking the signals would not do, since another thread would take them.
#include <pthread.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstddef>

#include "runner/probe/main_thread.h"
#include "runner/probe/tracking.h"

namespace torchleak::probe {
namespace {

struct Deferral {
  std::atomic<bool> is_active = false;
  struct sigaction program_action{};
  std::atomic<uint32_t> arrivals = 0;
};

std::array<Deferral, NSIG> deferrals;
int depth = 0;
std::atomic<bool> is_asked_to_stop = false;

// Returning from the handler of one of these would repeat the fault.
bool is_fault(int signal) {
  return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE;
}

void note_arrival(int signal, siginfo_t* details, void* context) {
  Deferral& deferral = deferrals[signal];
  if (!deferral.is_active) {
    // system() on another thread saves this handler, and can put it back after the deferral.
    const struct sigaction& action = deferral.program_action;
    if ((action.sa_flags & SA_SIGINFO) != 0) return action.sa_sigaction(signal, details, context);
    return action.sa_handler(signal);
  }
  ++deferral.arrivals;
  if (signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT) is_asked_to_stop = true;
}

void defer(int signal) {
  Deferral& deferral = deferrals[signal];
  struct sigaction action{};
  if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler == SIG_IGN ||
      action.sa_handler == SIG_DFL)
    return;
  if (action.sa_sigaction != note_arrival) deferral.program_action = action;
  deferral.is_active = true;
  action.sa_sigaction = note_arrival;
  action.sa_flags |= SA_SIGINFO;
  sigaction(signal, &action, nullptr);
}

void end_deferrals(bool delivers) {
  for (int signal = 1; signal < NSIG; ++signal) {
    Deferral& deferral = deferrals[signal];
    if (deferral.is_active) {
      struct sigaction current{};
      sigaction(signal, nullptr, &current);
      // A finalizer may have set a handler meanwhile.
      if (current.sa_sigaction == note_arrival) sigaction(signal, &deferral.program_action, nullptr);
      deferral.is_active = false;
    }
    for (uint32_t count = deferral.arrivals.exchange(0); delivers && count > 0; --count)
      kill(getpid(), signal);
  }
  is_asked_to_stop = false;
}

// Another thread can fork at any time.
__attribute__((constructor)) void prepare_for_fork() {
  pthread_atfork(nullptr, nullptr, [] {
    depth = 0;
    end_deferrals(false);
  });
}

}  // namespace

// The flags say which signals, from 1, have a handler in Python. Calls may nest.
TORCHLEAK_EXPORT void torchleak_defer_signals(const char* has_handler, size_t count) {
  if (!is_main_thread() || depth++ > 0) return;
  for (int signal = 1; signal < NSIG && static_cast<size_t>(signal) <= count; ++signal) {
    if (has_handler[signal - 1] != 0 && !is_fault(signal)) defer(signal);
  }
}

TORCHLEAK_EXPORT void torchleak_deliver_signals() {
  if (!is_main_thread() || depth == 0) return;
  if (--depth == 0) end_deferrals(true);
}

TORCHLEAK_EXPORT const void* torchleak_stop_flag() { return &is_asked_to_stop; }

}  // namespace torchleak::probe
