// Starts the processes that torchleak needs: other programs, and copies of itself.
#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace torchleak::runner {

struct ProgramStart {
  // A first word without a slash is looked up in PATH.
  std::vector<std::string> command;
  // These replace the inherited variables of the same names.
  std::map<std::string, std::string> variables;
  int input = STDIN_FILENO;
  int output = STDOUT_FILENO;
  bool hides_errors = false;
  bool has_own_group = false;
  // If set, the new process calls it first. That takes a fork, so no other thread may be running.
  std::function<void()> prepare;
};

// The caller must wait for the process. Throws RunError if it cannot be started, or `prepare` throws.
pid_t start_program(const ProgramStart& program);
// A tool's standard output; empty if it is missing.
std::string output_of(const std::vector<std::string>& command);

// A copy of this process does the work, and exits with its result. Throws RunError if there can be no copy.
pid_t fork_helper(const std::function<int()>& work);
// Returns once the copy has ended or become another program. Throws what the work threw, as a RunError.
pid_t fork_checked(const std::function<void()>& work);

// Its status, as `waitpid` gives it.
int wait_for_exit(pid_t process);

}  // namespace torchleak::runner
