#include "runner/launch/child.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <set>

#include "runner/error.h"
#include "runner/launch/descendants.h"
#include "runner/launch/drain.h"
#include "runner/launch/held_signals.h"
#include "runner/launch/signal_witness.h"

namespace torchleak::runner {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const std::map<std::string, std::string>& variables) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!variables.contains(std::string(*entry, std::strcspn(*entry, "=")))) entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

// Returns once the new process has ended or become another program. Throws what the work threw.
pid_t fork_for(const std::function<void()>& work) {
  std::array<int, 2> errors{};
  if (pipe2(errors.data(), O_CLOEXEC) != 0) throw_system_error("make a pipe");
  const pid_t child = fork();
  if (child < 0) throw_system_error("start a process");
  if (child == 0) {
    try {
      work();
    } catch (const std::exception& error) {
      _exit(write(errors[1], error.what(), std::strlen(error.what())) > 0 ? 127 : 126);
    }
    _exit(0);
  }
  close(errors[1]);
  const std::string error = drain(errors[0]);
  if (error.empty()) return child;
  waitpid(child, nullptr, 0);
  throw RunError(error);
}

// The child stays in torchleak's process group, so that it can read the terminal and gets its signals.
pid_t start(const Launch& launch, const HeldSignals& signals) {
  return fork_for([&] {
    std::vector<std::string> words = launch.command;
    std::vector<std::string> variables = environment_with(launch.variables);
    if (launch.isolate) launch.isolate();
    // If torchleak is killed outright, a launcher still gets to end its ranks.
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    signals.release();
    if (launch.diverts_output) dup2(STDERR_FILENO, STDOUT_FILENO);
    execvpe(words.front().c_str(), pointers_to(words).data(), pointers_to(variables).data());
    const int error = errno;
    throw_system_error(fmt::format("run `{}`", words.front()), error);
  });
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
    int status = 0;
    waitpid(fork_for(work), &status, 0);
    // A seccomp filter can kill instead of refusing.
    return WIFSIGNALED(status) ? "a trial " + Outcome{.signal = WTERMSIG(status)}.text() : "";
  } catch (const RunError& error) {
    return error.what();
  }
}

std::string output_of(const std::vector<std::string>& command) {
  std::vector<std::string> words = command;
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return "";
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, words.front().c_str(), &actions, nullptr, pointers_to(words).data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  std::string output = drain(ends[0]);
  if (error == 0) waitpid(child, nullptr, 0);
  return output;
}

}  // namespace torchleak::runner
