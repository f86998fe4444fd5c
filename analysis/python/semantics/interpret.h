// Abstract interpretation of one entry point, following calls with their real arguments.
#pragma once

#include "analysis/python/summaries/summary.h"

namespace torchleak {

// Runs a top level once, or a function as its callers would: repeatedly unless they say otherwise.
Run interpret(const Entry& entry, const Knowledge& knowledge);

struct IsolatedRun {
  Run run;
  std::vector<Value> parameters;
};

// Runs a function once on unknown arguments.
IsolatedRun interpret_alone(const Code& code, const Knowledge& knowledge);

}  // namespace torchleak
