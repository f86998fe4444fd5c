#include "runner/launch/new_process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <cstring>

#include "runner/error.h"
#include "runner/launch/drain.h"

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

[[noreturn]] void fail_to_run(const ProgramStart& program, int error) {
  throw_system_error(fmt::format("run `{}`", program.command.front()), error);
}

// Unlike a fork it is safe among threads, and copies nothing of a large heap.
pid_t spawn_program(const ProgramStart& program, char* const* words, char* const* variables) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (program.input != STDIN_FILENO) posix_spawn_file_actions_adddup2(&actions, program.input, STDIN_FILENO);
  if (program.output != STDOUT_FILENO)
    posix_spawn_file_actions_adddup2(&actions, program.output, STDOUT_FILENO);
  if (program.hides_errors)
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  if (program.has_own_group) posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t process = 0;
  const int error = posix_spawnp(&process, words[0], &actions, &attributes, words, variables);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail_to_run(program, error);
  return process;
}

[[noreturn]] void become_program(const ProgramStart& program, char* const* words, char* const* variables) {
  program.prepare();
  dup2(program.input, STDIN_FILENO);
  dup2(program.output, STDOUT_FILENO);
  if (program.hides_errors) dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
  if (program.has_own_group) setpgid(0, 0);
  execvpe(words[0], words, variables);
  fail_to_run(program, errno);
}

}  // namespace

pid_t start_program(const ProgramStart& program) {
  std::vector<std::string> command = program.command;
  std::vector<std::string> environment = environment_with(program.variables);
  const std::vector<char*> words = pointers_to(command);
  const std::vector<char*> variables = pointers_to(environment);
  if (!program.prepare) return spawn_program(program, words.data(), variables.data());
  return fork_checked([&] { become_program(program, words.data(), variables.data()); });
}

std::string output_of(const std::vector<std::string>& command) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return "";
  pid_t tool = 0;
  try {
    tool = start_program({.command = command, .output = ends[1], .hides_errors = true});
  } catch (const RunError&) {
    for (const int end : ends) close(end);
    return "";
  }
  close(ends[1]);
  std::string output = drain(ends[0]);
  wait_for_exit(tool);
  return output;
}

pid_t fork_helper(const std::function<int()>& work) {
  const pid_t helper = fork();
  if (helper < 0) throw_system_error("start a process");
  if (helper == 0) _exit(work());
  return helper;
}

pid_t fork_checked(const std::function<void()>& work) {
  std::array<int, 2> errors{};
  if (pipe2(errors.data(), O_CLOEXEC) != 0) throw_system_error("make a pipe");
  const pid_t helper = fork_helper([&] {
    try {
      work();
      return 0;
    } catch (const std::exception& error) {
      return write(errors[1], error.what(), std::strlen(error.what())) > 0 ? 127 : 126;
    }
  });
  close(errors[1]);
  const std::string error = drain(errors[0]);
  if (error.empty()) return helper;
  wait_for_exit(helper);
  throw RunError(error);
}

int wait_for_exit(pid_t process) {
  int status = 0;
  while (waitpid(process, &status, 0) < 0 && errno == EINTR) continue;
  return status;
}

}  // namespace torchleak::runner
