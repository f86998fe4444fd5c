// `torchleak run` and `torchleak report`: say whether a job's memory grows.
#pragma once

#include "app/options.h"

namespace torchleak {

ExitStatus run_and_judge(const RunOptions& options);
// Judges the traces in the options' trace folder.
ExitStatus judge_traces(const RunOptions& options);

}  // namespace torchleak
