// What one process recorded. docs/traces.md describes the file.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "runner/claim.h"

namespace torchleak::runner {

// The first is warm-up, and a trend takes three more.
inline constexpr double kLeastSteps = 4;

struct NativeFrame {
  std::string library;
  uint64_t offset = 0;
  // From debug information, innermost first: inlined calls give several.
  std::vector<SourceLine> lines;
};

struct AllocationSite {
  // The innermost Python line outside torch, and the innermost in the user's own files.
  SourceLine inner;
  SourceLine own;
  // Empty for tensors.
  std::vector<NativeFrame> native;
};

struct SiteUse {
  double bytes = 0;
  double blocks = 0;
  // By the sample's own collection.
  double freed = 0;
};

struct Amounts {
  double bytes = 0;
  double nodes = 0;
  double hooks = 0;
};

struct Chain {
  std::string text;
  // "variable", "native" or "cycle".
  std::string root;
  std::string function;
  std::string path;

  auto operator<=>(const Chain&) const = default;
};

using Holders = std::map<Chain, Amounts>;

// What a finding's holder kept at one sample.
struct Watched {
  double hits = 0;
  bool is_tied = false;
  // Kept by it alone.
  double bytes = 0;
  double nodes = 0;
  // Kept by it and perhaps by others.
  double shared_bytes = 0;
  double shared_nodes = 0;
  double references = 0;
  double freed = 0;
  double inside_step = 0;
  // Its graph contains what it held at the sample before.
  bool is_carried = false;
};

struct Step {
  double step = 0;
  double live = 0;
  double peak = 0;
  double allocated = 0;
  double collected = 0;
  // The fewest live bytes at the end of any step since the record before.
  double low = 0;
};

// Taken after a collection.
struct Sample {
  double step = 0;
  double live = 0;
  double collected = 0;
  double shared = 0;
  double other = 0;
  double nodes = 0;
  double hooks = 0;
  double blocks = 0;
  std::map<size_t, SiteUse> sites;
  std::optional<Holders> holders;
  bool is_deep = false;
  Holders garbage;
  std::map<size_t, Watched> findings;
};

enum class ClockKind : uint8_t { Named, Optimizer, Backward, Loop };
std::string_view name_of(ClockKind kind);

// One way in which the process counted steps.
struct Clock {
  ClockKind kind = ClockKind::Loop;
  SourceLine place;
  // Not every step has a record.
  double step_count = 0;
  double peak_after_last_record = 0;
  std::vector<Step> steps;
  std::vector<Sample> samples;
};

struct Trace {
  std::string file;
  std::string run;
  std::string host;
  int64_t pid = 0;
  double started = 0;
  std::optional<int64_t> rank;
  std::optional<int64_t> world_size;
  std::optional<int64_t> local_size;
  std::string python;
  // Empty if torch was never imported.
  std::string torch;
  bool is_forked = false;
  bool uses_device = false;
  bool has_end = false;
  bool was_stopped = false;
  std::vector<Clock> clocks;
  std::vector<AllocationSite> sites;
  std::vector<std::string> libraries;
  std::vector<double> losses;
  std::set<std::string> loaded_paths;
  std::set<std::string> fixed_paths;
  std::set<size_t> reached;
  // A finding, and the index of one of its calls.
  std::set<std::pair<size_t, size_t>> called;
  std::map<size_t, std::string> unwatched;
  // Anything here makes the trace untrustworthy.
  std::vector<std::string> problems;
};

}  // namespace torchleak::runner
