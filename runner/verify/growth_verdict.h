// Says what a run with edits did to the growth of one process, where no finding stands for it.
#pragma once

#include "runner/verify/verdict.h"

namespace torchleak::runner {

// The effect has the growth of both runs as `run` would judge it, in a stretch or a worker too.
RankVerdict verdict_on_growth(const Process& process, const Recording& baseline, const FixRun& fix);

}  // namespace torchleak::runner
