// The forms that the judgement of a job is printed in.
#pragma once

#include "app/job_report.h"
#include "app/output/peak_measurements.h"
#include "app/output/terminal.h"

namespace torchleak {

// Without details, one line for each process, and one for each peak and failed allocation.
std::string format_text(const JobReport& report, const Palette& palette, bool has_details);
// Indented, with its edits.
std::string advice_lines(const runner::Advice& advice, const Palette& palette);
// What stands below its headline.
std::string format_body(const Explanation& explanation, const Palette& palette);
std::string format_json(const JobReport& report);
std::string format_html(const JobReport& report);

}  // namespace torchleak
