// Finds the statement that stores into each growing holder, and says what to change.
#pragma once

#include "runner/judge/job.h"

namespace torchleak {

// It gives holders their `advice`. One gets none if its sources are gone, or no statement can be named.
void advise(runner::Job& job);

}  // namespace torchleak
