#include "runner/launch/child.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <set>

#include "runner/error.h"
#include "runner/launch/descendants.h"
#include "runner/launch/held_signals.h"
#include "runner/launch/new_process.h"
#include "runner/launch/signal_witness.h"

namespace torchleak::runner {
namespace {

// The child stays in torchleak's process group, so that it can read the terminal and gets its signals.
pid_t start(const Launch& launch, const HeldSignals& signals) {
  const auto prepare = [&] {
    if (launch.isolate) launch.isolate();
    // If torchleak is killed outright, a launcher still gets to end its ranks.
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    signals.release();
  };
  return start_program({.command = launch.command,
                        .variables = launch.variables,
                        .output = launch.diverts_output ? STDERR_FILENO : STDOUT_FILENO,
                        .prepare = prepare});
}

bool is_stopped(pid_t child) {
  siginfo_t state{};
  return waitid(P_PID, static_cast<id_t>(child), &state, WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
         state.si_pid != 0;
}

// Passes on each signal that the command did not get itself, until it ends.
Outcome supervise(pid_t child, const Launch& launch, const HeldSignals& signals) {
  SignalWitness witness(child, launch.command);
  Outcome outcome{.pid = child};
  std::set<int> received{SIGINT};
  bool is_told_to_suspend = false;
  int status = 0;
  for (pid_t ended = 0; ended != child && ended >= 0; ended = waitpid(-1, &status, WNOHANG)) {
    // The command may handle Ctrl-Z and go on. If it is stopped alone, it will be continued alone.
    if (is_told_to_suspend && is_stopped(child)) {
      is_told_to_suspend = false;
      suspend();
    }
    const siginfo_t signal = signals.next(ended == 0 ? 250 : 0);
    const int number = signal.si_signo;
    if (number == 0 && launch.while_waiting) launch.while_waiting();
    if (number == 0 || number == SIGCHLD) {
      witness.forget_old_signals();
      continue;
    }
    if (number == SIGTSTP || number == SIGCONT) is_told_to_suspend = number == SIGTSTP;
    // Such as the SIGPIPE of a line of progress, or what the command meant for its parent or its group.
    if (signal.si_code == SI_USER && (signal.si_pid == getpid() || signal.si_pid == child)) continue;
    received.insert(number);
    outcome.was_interrupted = outcome.was_interrupted || asks_to_stop(number);
    if (!witness.has_seen(number)) kill(child, number);
  }
  outcome.exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
  outcome.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  outcome.was_interrupted = outcome.was_interrupted || received.contains(outcome.signal);
  return outcome;
}

}  // namespace

std::string Outcome::text() const {
  if (signal == 0) return fmt::format("exited with status {}", exit_status);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread runs
  return fmt::format("was ended by signal {} ({}){}", signal, strsignal(signal),
                     signal == SIGKILL ? ", as happens when memory runs out" : "");
}

Outcome run_child(const Launch& launch) {
  const HeldSignals signals;
  const Descendants descendants(launch.isolate != nullptr);
  Outcome outcome = supervise(start(launch, signals), launch, signals);
  outcome.leftovers = launch.isolate ? descendants.end_all() : descendants.wait_a_moment();
  for (int number = 0; (number = signals.next(0).si_signo) != 0;)
    outcome.was_interrupted = outcome.was_interrupted || asks_to_stop(number);
  return outcome;
}

std::string failure_of(const std::function<void()>& work) {
  try {
    const int status = wait_for_exit(fork_checked(work));
    // A seccomp filter can kill instead of refusing.
    return WIFSIGNALED(status) ? "a trial " + Outcome{.signal = WTERMSIG(status)}.text() : "";
  } catch (const RunError& error) {
    return error.what();
  }
}

}  // namespace torchleak::runner
