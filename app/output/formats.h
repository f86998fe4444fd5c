// The forms that a report is printed in.
#pragma once

#include "app/output/terminal.h"
#include "app/report.h"

namespace torchleak {

std::string format_text(const Report& report, const Palette& palette);
std::string format_concise(const Report& report, const Palette& palette);
// The closing lines of the two above.
std::string format_summary(const Report& report, size_t fixed);
// "1 confirmed, 2 not-reached, in 2 runs."
std::string verdict_summary(const Report& report);
std::string format_json(const Report& report);
std::string format_sarif(const Report& report);
std::string format_github(const Report& report);
// For a report of `verify`.
std::string format_html(const Report& report);

}  // namespace torchleak
