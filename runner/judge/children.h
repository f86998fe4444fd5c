// Judges the processes that only the launcher measured: those without torch, or without steps of their own.
#pragma once

#include "runner/judge/job.h"

namespace torchleak::runner {

// Adds those of the launcher's trace that grow. The job has its other processes already.
void add_growing_children(const Trace& from_launcher, Job& job);

}  // namespace torchleak::runner
