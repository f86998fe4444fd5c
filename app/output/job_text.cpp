// The judgement of a job, for a terminal.
#include <fmt/core.h>

#include <algorithm>

#include "app/output/charts.h"
#include "app/output/gpu_measurements.h"
#include "app/output/job_formats.h"

namespace torchleak {
namespace {

using runner::Process;
using runner::Status;

constexpr size_t kLineWidth = 92;

std::string table(std::string_view heading, const std::vector<Row>& rows, const Palette& palette) {
  if (rows.empty()) return "";
  size_t width = 0;
  for (const Row& row : rows) width = std::max(width, row.amount.size());
  std::string text = fmt::format("\n  {}\n", palette.paint(Style::Bold, heading));
  for (const auto& [amount, subject, detail] : rows) {
    const bool fits = width + subject.size() + detail.size() < kLineWidth;
    const std::string gap = fits ? "  " : "\n" + std::string(width + 8, ' ');
    text += fmt::format("    {:>{}}  {}{}\n", printable(amount), width, printable(subject),
                        detail.empty() ? "" : gap + palette.paint(Style::Margin, printable(detail)));
  }
  return text;
}

std::string details(const Process& process, const Palette& palette) {
  std::string text = fmt::format("  {}\n\n", printable(steps_text(process))) +
                     terminal_chart(plot_of(process), "  ") +
                     table("Allocated, per step", line_rows(process), palette) +
                     table("Held, per step", holder_rows(process), palette) +
                     table("On the GPU, at the last sample", gpu_rows(process), palette) +
                     table("On the host, at the last sample", pinned_rows(process), palette);
  for (const std::string& remark : remarks_on(process)) text += fmt::format("\n  {}\n", printable(remark));
  return text;
}

}  // namespace

std::string format_text(const JobReport& report, const Palette& palette, bool has_details) {
  const std::vector<Process>& processes = report.job.processes;
  // Ranks mostly do the same, so the worst stands for all.
  const Process& worst = *std::ranges::max_element(processes, {}, [](const Process& one) {
    return std::tuple(one.clock != nullptr, one.status, one.growth.bytes());
  });
  std::string text;
  for (const Process& process : processes) {
    const Style style = process.status == Status::Growth     ? Style::Error
                        : process.status == Status::NoGrowth ? Style::Note
                                                             : Style::Warning;
    text += fmt::format("{}: {}: {}\n", palette.paint(Style::Bold, printable(title_of(process, report.job))),
                        palette.paint(style, status_text(process)), printable(process.reason));
  }
  if (!has_details) return text;
  if (worst.clock != nullptr) {
    if (processes.size() > 1)
      text += fmt::format("\n{}:\n", palette.paint(Style::Bold, printable(title_of(worst, report.job))));
    text += details(worst, palette);
  }
  if (report.has_failed && report.outcome)
    text +=
        fmt::format("\n{}: the command {}\n", palette.paint(Style::Error, "failed"), report.outcome->text());
  return text;
}

}  // namespace torchleak
