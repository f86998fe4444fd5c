// The parts of a page that explain a peak and a failed allocation. Each is empty if the process has none.
#pragma once

#include "app/job_report.h"

namespace torchleak::html {

std::string peak_section(const runner::Process& process, const runner::Job& job);
std::string failure_section(const runner::Process& process, const runner::Job& job);

}  // namespace torchleak::html
