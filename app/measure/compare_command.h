// `torchleak report AFTER --compare BEFORE`: says whether a job's memory got worse.
#pragma once

#include "app/options.h"

namespace torchleak {

// The later run is in the options' trace folder.
ExitStatus compare_traces(const RunOptions& options, const std::string& before_folder);

}  // namespace torchleak
