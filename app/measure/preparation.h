// Turns the options that `run` and `verify` share into what the runner takes.
#pragma once

#include "app/options.h"
#include "runner/launch/recorder.h"

namespace torchleak {

// These throw UsageError, before anything is run.
runner::Setup setup_for(const RunOptions& options);
runner::Plan plan_for(const RunOptions& options);

// Tells the user what became of the command, where that is news.
void mention_outcome(const runner::Recording& recording, const runner::Plan& plan);

}  // namespace torchleak
