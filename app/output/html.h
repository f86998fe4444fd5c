// The parts that both HTML reports are made of. A page has no scripts and loads nothing.
#pragma once

#include "app/job_report.h"
#include "app/output/measurements.h"

namespace torchleak::html {

std::string escaped(std::string_view text);
// Escaped, with `backticks` set as code.
std::string prose(std::string_view text);
// `kind` is one of the statuses, which the style sheet colours.
std::string badge(std::string_view kind, std::string_view text);
// Empty without rows. The heading is markup.
std::string table(std::string_view heading, const std::vector<Row>& rows);
// With its edits.
std::string remedy(const runner::Advice& advice);
// The last two name the lines of a plot that has two.
std::string figure(const Plot& plot, const std::string& owner, bool is_leak,
                   std::string_view first = "as it is", std::string_view second = "with the fix");
std::string command_line(const JobReport& report);
std::string process_sections(const runner::Job& job);
std::string page(std::string_view title, const std::string& body);

}  // namespace torchleak::html
