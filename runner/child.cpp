#include "runner/child.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "runner/descendants.h"
#include "runner/error.h"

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

// While it lives, the signals that would end torchleak wait to be fetched.
class HeldSignals {
 public:
  HeldSignals() {
    std::signal(SIGCHLD, SIG_DFL);
    sigemptyset(&held_);
    for (const int number : {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2}) {
      struct sigaction action{};
      sigaction(number, nullptr, &action);
      // What nohup had ignored stays ignored.
      if (action.sa_handler != SIG_IGN) sigaddset(&held_, number);
    }
    pthread_sigmask(SIG_BLOCK, &held_, &before_);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() {
    while (next(0).si_signo != 0) continue;
    release();
  }

  void release() const { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

  // Its number is 0 if none came.
  siginfo_t next(long milliseconds) const {
    siginfo_t signal{};
    const timespec timeout{.tv_sec = 0, .tv_nsec = milliseconds * 1'000'000};
    return sigtimedwait(&held_, &signal, &timeout) > 0 ? signal : siginfo_t{};
  }

 private:
  sigset_t held_{};
  sigset_t before_{};
};

[[noreturn]] void fail_to_start(const Launch& launch, int error) {
  throw RunError(
      fmt::format("cannot run `{}`: {}", launch.command.front(), std::generic_category().message(error)));
}

// The child stays in torchleak's process group, so that it can read the terminal and gets its signals.
pid_t start(const Launch& launch, const HeldSignals& signals) {
  std::vector<std::string> words = launch.command;
  std::vector<std::string> variables = environment_with(launch.variables);
  const std::vector<char*> arguments = pointers_to(words);
  const std::vector<char*> environment = pointers_to(variables);
  std::array<int, 2> errors{};
  if (pipe2(errors.data(), O_CLOEXEC) != 0) fail_to_start(launch, errno);
  const pid_t child = fork();
  if (child == 0) {
    // If torchleak is killed outright, a launcher still gets to end its ranks.
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    signals.release();
    if (launch.diverts_output) dup2(STDERR_FILENO, STDOUT_FILENO);
    execvpe(arguments.front(), arguments.data(), environment.data());
    const int error = errno;
    _exit(write(errors[1], &error, sizeof(error)) > 0 ? 127 : 126);
  }
  int error = child < 0 ? errno : 0;
  close(errors[1]);
  if (child > 0 && read(errors[0], &error, sizeof(error)) > 0) waitpid(child, nullptr, 0);
  close(errors[0]);
  if (error != 0) fail_to_start(launch, error);
  return child;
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
  const Descendants descendants;
  const pid_t child = start(launch, signals);
  Outcome outcome;
  int status = 0;
  for (pid_t ended = 0; ended != child && ended >= 0; ended = waitpid(-1, &status, WNOHANG)) {
    const siginfo_t signal = signals.next(ended == 0 ? 250 : 0);
    const int number = signal.si_signo;
    if (number == 0 && launch.while_waiting) launch.while_waiting();
    if (number == 0 || number == SIGCHLD) continue;
    outcome.was_interrupted = outcome.was_interrupted || (number != SIGUSR1 && number != SIGUSR2);
    // The terminal's Ctrl-C has reached the child already.
    if (signal.si_code != SI_KERNEL || number == SIGHUP) kill(child, number);
  }
  outcome.exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
  outcome.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  outcome.was_interrupted = outcome.was_interrupted || outcome.signal == SIGINT;
  outcome.leftovers = descendants.end_all();
  return outcome;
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
  std::string output;
  std::array<char, 4096> buffer{};
  for (ssize_t count = 0; (count = read(ends[0], buffer.data(), buffer.size())) > 0;)
    output.append(buffer.data(), static_cast<size_t>(count));
  close(ends[0]);
  if (error == 0) waitpid(child, nullptr, 0);
  return output;
}

}  // namespace torchleak::runner
