// `torchleak check`: checks, fixes if asked to, and prints the report.
#pragma once

#include "app/options.h"

namespace torchleak {

ExitStatus run_check(const CheckOptions& options);

}  // namespace torchleak
