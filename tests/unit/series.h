// Makes the series that the tests of trends and rises judge.
#pragma once

#include "runner/judge/trend.h"

namespace torchleak::runner {

// From the first step after warm-up.
template <typename Value>
Series over_steps(int last, Value value) {
  Series series;
  for (int step = 2; step <= last; ++step) series.push_back({1.0 * step, 1.0 * value(step)});
  return series;
}

}  // namespace torchleak::runner
