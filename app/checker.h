// Reads, lowers and checks the projects that the options name.
#pragma once

#include "app/options.h"
#include "app/report.h"

namespace torchleak {

// Throws UsageError.
Report check_projects(CheckOptions options);

}  // namespace torchleak
