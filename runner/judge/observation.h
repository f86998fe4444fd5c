// Growth along one clock, or a stretch of one, with its causes.
#pragma once

#include "runner/judge/causes.h"

namespace torchleak::runner {

// A part of a clock that was judged by itself.
struct Stretch {
  double first = 0;
  double last = 0;
  // What piled up in it, in bytes; 0 if it is a test's.
  double height = 0;
  // The test that it is, if it is one.
  std::string test;
};

struct Observation {
  const Clock* clock = nullptr;
  std::optional<Stretch> stretch;
  Growth growth;
  Causes causes;
  // Why memory that did rise is no growth.
  std::vector<std::string> excuses;
};

// Without the growth that has an excuse.
Observation observe(const Clock& clock, const Trace& trace, const std::optional<Stretch>& stretch = {});

}  // namespace torchleak::runner
