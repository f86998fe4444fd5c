// `torchleak run` and `torchleak report`: say whether a job's memory grows.
#pragma once

#include "app/options.h"
#include "runner/judge/job.h"

namespace torchleak {

ExitStatus run_and_judge(const RunOptions& options);
// Throws if the folder is missing or holds no traces.
runner::Job judge_folder(const std::string& folder);
// Judges the traces in the options' trace folder.
ExitStatus judge_traces(const RunOptions& options);

}  // namespace torchleak
