// What the user asked for, and how a command ends.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/finding.h"
#include "core/torch_version.h"

namespace torchleak {

enum class ExitStatus : uint8_t { Clean, Findings, Failure };
enum class Format : uint8_t { Text, Concise, Json, Sarif, Github };

// Nothing else may be printed between its lines.
inline bool is_for_programs(Format format) { return format == Format::Json || format == Format::Sarif; }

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
  std::vector<std::string> exclude;
  std::string cache_folder;
  std::string config;
  std::string baseline;
  std::string new_baseline;
  std::string compile_commands;
  std::string output;
  std::string root;
  // The Python environment to look into. Empty: the active one.
  std::string python_prefix;
  std::string torch_version;
  // The one that `verify` is about to run on. A flag or a setting goes before it.
  std::optional<TorchVersion> running_torch;
  Format format = Format::Text;
  // Where these are empty, the configuration decides.
  std::optional<Severity> least_severity;
  std::optional<bool> forces_exclusion;
  std::optional<bool> respects_gitignore;
  std::optional<bool> real_headers;
  unsigned jobs = 0;
  bool is_isolated = false;
  bool avoids_baseline = false;
  bool avoids_cache = false;
  bool may_write_cache = true;
  // While the user types: analyse again only what the edit lies in, and trust the rest.
  bool is_preview = false;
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
  bool explains_peak = false;
  bool avoids_cupti = false;
  bool allows_network = false;
  bool is_quiet = false;
};

}  // namespace torchleak
