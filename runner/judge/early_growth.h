// Says when the growth in the first part of a trace is worth a warning, and whether the rest bore it out.
#pragma once

#include "runner/judge/job.h"

namespace torchleak::runner {

// The judge takes a trace's end for the job's. While the job runs, what grows may yet turn out to be warm-up,
// loading, or a buffer that fills, so this asks for more.
bool is_certain_early(const Process& so_far);

// It keeps nothing of the trace, which can be large.
struct EarlyWarning {
  std::string host;
  // For a DataLoader worker, that of its parent.
  int64_t pid = 0;
  bool is_worker = false;
  int64_t rank = 0;
  double step = 0;
  std::string reason;
  double bytes_per_step = 0;
  // The largest of each.
  std::optional<GrowingLine> line;
  std::optional<Chain> holder;
};

EarlyWarning warning_about(const Process& so_far);
// Whether it would tell the user nothing new.
bool repeats(const EarlyWarning& warning, const std::vector<EarlyWarning>& given);

// `Unconfirmed`: the whole run is inconclusive, or grows through other holders.
enum class Hindsight : uint8_t { Confirmed, Unconfirmed, Withdrawn };
std::string_view name_of(Hindsight hindsight);
Hindsight hindsight_on(const EarlyWarning& warning, const Job& whole);

}  // namespace torchleak::runner
