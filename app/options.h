// What the user asked for, and how a command ends.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "core/finding.h"

namespace torchleak {

enum class ExitStatus : uint8_t { Clean, Findings, Failure };
enum class Format : uint8_t { Text, Concise, Json };

// Its message is shown as it is, and the exit status is 2.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct CheckOptions {
  std::vector<std::string> paths;
  std::vector<std::string> packages;
  std::vector<std::string> select;
  std::vector<std::string> ignore;
  std::vector<std::string> models;
  std::string compile_commands;
  std::string output;
  std::string root;
  // The Python environment to look into. Empty: the active one.
  std::string python_prefix;
  std::string torch_version;
  Format format = Format::Text;
  Severity least_severity = Severity::Warning;
  unsigned jobs = 0;
  bool real_headers = false;
  bool fix = false;
  bool unsafe_fixes = false;
  bool diff = false;
  bool exit_zero = false;
};

// For `run`, `verify` and `report`.
struct RunOptions {
  std::vector<std::string> command;
  std::string output;
  std::string html;
  std::string step;
  std::string step_kernel;
  std::string step_range;
  std::string trace_folder;
  Format format = Format::Text;
  uint64_t max_steps = 0;
  unsigned max_runs = 10;
  bool tracks_extensions = false;
  bool avoids_cupti = false;
  bool is_quiet = false;
};

}  // namespace torchleak
