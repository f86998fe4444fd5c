// Runs a command as if the user had run it.
#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace torchleak::runner {

struct Outcome {
  pid_t pid = 0;
  int exit_status = 0;
  // The signal that killed it, or 0.
  int signal = 0;
  // The user or the system asked torchleak to stop.
  bool was_interrupted = false;
  // Processes that outlived the command.
  size_t leftovers = 0;

  bool has_failed() const { return exit_status != 0 || signal != 0; }
  // "exited with status 3"
  std::string text() const;
};

struct Launch {
  std::vector<std::string> command;
  // These replace the inherited variables of the same names.
  std::map<std::string, std::string> variables;
  // Standard output is reserved for a report that a program will read.
  bool diverts_output = false;
  // If set, the new process calls it to enter a mount namespace, and nothing in there outlives the command.
  // What it throws is thrown as a RunError.
  std::function<void()> isolate;
  // Called a few times a second.
  std::function<void()> while_waiting;
};

// Input, output and signals pass through. Throws RunError if it cannot be started.
Outcome run_child(const Launch& launch);
// Does the work in a process of its own. Returns what that threw, or nothing.
std::string failure_of(const std::function<void()>& work);

}  // namespace torchleak::runner
