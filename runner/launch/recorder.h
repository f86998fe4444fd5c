// Runs the user's command with the probe and the agent in it, and judges the traces.
#pragma once

#include <filesystem>

#include "runner/judge/early_growth.h"
#include "runner/launch/child.h"
#include "runner/launch/plan.h"

namespace torchleak::runner {

struct Setup {
  std::vector<std::string> command;
  // It holds the probe, the undo log and the agent.
  std::filesystem::path libexec;
  // Empty: the traces are not kept.
  std::filesystem::path trace_folder;
  bool diverts_output = false;
  // Also reads the memory of the processes that the agent does not measure.
  bool watches_children = false;
  // If set, the undo log notes there what the command changes.
  std::filesystem::path undo_log;
  // If set, it cuts the new process off from all folders but the given ones, and nothing outlives the run.
  std::function<void(const std::vector<std::filesystem::path>&)> isolate;
  // Called a few times a second. May be empty.
  std::function<void()> while_waiting;
  // Gets a line now and then. May be empty.
  std::function<void(const std::string&)> show_progress;
  // Gets growth as soon as it is certain. May be empty.
  std::function<void(const EarlyWarning&)> show_growth;
};

struct Recording {
  Outcome outcome;
  Job job;
  // Why no process may have been seen to use CUDA, if none was and the plan has a reason to care.
  std::string why_no_cuda;
  std::vector<EarlyWarning> early_warnings;

  // The command failed, and not because --steps stopped it.
  bool has_failed() const;
};

// Fills in the plan's run, trace folder and libraries. Throws RunError.
Recording record(const Setup& setup, Plan plan);

}  // namespace torchleak::runner
