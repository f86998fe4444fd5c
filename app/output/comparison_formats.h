// The forms that a comparison of two runs is printed in. Each has the later run's own report too.
#pragma once

#include "app/job_report.h"
#include "app/output/comparison_wording.h"
#include "app/output/terminal.h"

namespace torchleak {

std::string format_text(const ComparisonReport& report, const Palette& palette, bool has_details);
std::string format_json(const ComparisonReport& report);
std::string format_html(const ComparisonReport& report);

}  // namespace torchleak
