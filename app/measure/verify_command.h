// `torchleak verify`: checks, runs the command, and gives each finding a verdict.
#pragma once

#include "app/options.h"

namespace torchleak {

ExitStatus run_verify(CheckOptions checking, const RunOptions& running);

}  // namespace torchleak
