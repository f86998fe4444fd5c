// The wording of the warnings that `run` gives while a job runs. Nothing here is escaped.
#pragma once

#include "app/job_report.h"

namespace torchleak {

std::string warning_text(const runner::EarlyWarning& warning);
// A sentence for each warning that the whole run does not bear out.
std::vector<std::string> corrections_in(const JobReport& report);

}  // namespace torchleak
