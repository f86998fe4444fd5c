// Loops beside the judged steps, such as an evaluation, in which memory rose without being judged as growth.
#pragma once

#include <optional>
#include <vector>

#include "runner/trace/trace.h"

namespace torchleak::runner {

struct GrowingLoop {
  SourceLine place;
  double bytes_per_pass = 0;
};

std::vector<GrowingLoop> other_loops(const Trace& trace, const Clock& judged);

// What a loop that ran once, between two judged steps, has left to the end. Only its second run would tell a
// leak from a store that is filled once.
struct Leftover {
  SourceLine place;
  double after_step = 0;
  double bytes = 0;
};

std::optional<Leftover> leftover_of_one_run(const Trace& trace, const Clock& judged);

}  // namespace torchleak::runner
