// Abstract interpretation of one entry point, following the calls that matter with their real arguments.
#pragma once

#include "analysis/python/machine/run.h"
#include "analysis/python/summaries/summaries.h"

namespace torchleak {

// Runs a top level once, or a function as its callers would: repeatedly unless they say otherwise.
Run interpret(const Entry& entry, const Knowledge& knowledge);

}  // namespace torchleak
