// The judgement of a job, for a terminal.
#include <fmt/core.h>

#include <algorithm>

#include "app/output/advice_output.h"
#include "app/output/charts.h"
#include "app/output/early_warnings.h"
#include "app/output/gpu_measurements.h"
#include "app/output/job_formats.h"
#include "app/output/peak_measurements.h"

namespace torchleak {
namespace {

using runner::Process;
using runner::Status;

constexpr size_t kLineWidth = 92;

// The last space within `room` that is outside backticks, or else the first after it.
size_t break_in(std::string_view text, size_t room) {
  size_t found = 0;
  bool is_code = false;
  for (size_t at = 0; at < text.size() && (at <= room || found == 0); ++at) {
    is_code ^= text[at] == '`';
    if (text[at] == ' ' && !is_code) found = at;
  }
  return text.size() <= room || found == 0 ? text.size() : found;
}

std::string wrapped(std::string_view text, size_t indent) {
  std::string lines;
  while (!text.empty()) {
    const size_t room = kLineWidth - std::min(indent, kLineWidth / 2);
    const size_t end = break_in(text, room);
    lines += fmt::format("{:{}}{}\n", "", indent, text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

std::string table(std::string_view heading, const std::vector<Row>& rows, const Palette& palette) {
  if (rows.empty()) return "";
  size_t width = 0;
  for (const Row& row : rows) width = std::max(width, row.amount.size());
  std::string text = fmt::format("\n  {}\n", palette.paint(Style::Bold, heading));
  for (const auto& [amount, subject, detail, note] : rows) {
    const bool fits = width + subject.size() + detail.size() < kLineWidth;
    const std::string gap = fits ? "  " : "\n" + std::string(width + 8, ' ');
    text += fmt::format("    {:>{}}  {}{}\n", printable(amount), width, printable(subject),
                        detail.empty() ? "" : gap + palette.paint(Style::Margin, printable(detail)));
    text += wrapped(printable(note), width + 8);
  }
  return text;
}

std::string details(const Process& process, const Palette& palette) {
  std::string text = fmt::format("  {}\n\n", printable(steps_text(process))) +
                     terminal_chart(plot_of(process), "  ") +
                     table("Growth per step, by the line that allocates it", line_rows(process), palette) +
                     table("Growth per step, by what keeps it", holder_rows(process), palette) +
                     table("On the GPU, when last measured", gpu_rows(process), palette) +
                     table("On the host, when last measured", pinned_rows(process), palette);
  for (const std::string& remark : remarks_on(process)) text += fmt::format("\n  {}\n", printable(remark));
  for (const runner::Advice* advice : advice_in(process)) text += "\n" + advice_lines(*advice, palette);
  return text;
}

std::string headline(const Process& process, const runner::Job& job, std::string_view label, Style style,
                     const std::string& text, const Palette& palette) {
  return fmt::format("{}: {}: {}\n", palette.paint(Style::Bold, printable(title_of(process, job))),
                     palette.paint(style, label), printable(text));
}

// Each process has its headlines. The details are those of one that ran out of memory, or of the highest.
std::string peak_and_failure(const runner::Job& job, const Palette& palette, bool has_details) {
  std::string text;
  const Process& highest = *std::ranges::max_element(job.processes, {}, [](const Process& one) {
    return std::pair(one.out_of_memory.has_value(), one.peak ? one.peak->bytes : 0);
  });
  const auto add = [&](const Process& process, const Explanation& explanation, Style style) {
    text += (has_details ? "\n" : "") +
            headline(process, job, explanation.label, style, explanation.headline, palette);
    if (has_details && &process == &highest) text += format_body(explanation, palette);
  };
  for (const Process& process : job.processes) {
    if (process.peak) add(process, explanation_of(*process.peak), Style::Note);
  }
  for (const Process& process : job.processes) {
    if (process.out_of_memory)
      add(process, explanation_of(*process.out_of_memory, process.peak || process.trace->is_attached),
          Style::Error);
  }
  return text;
}

}  // namespace

std::string advice_lines(const runner::Advice& advice, const Palette& palette) {
  std::string text = wrapped(printable("Remedy: " + advice.text), 2);
  for (const auto& [place, kept, before, after] : lines_edited_by(advice)) {
    text += fmt::format("    {}\n", palette.paint(Style::Margin, printable(place)));
    for (const std::string& line : kept) text += fmt::format("      {}\n", printable(line));
    for (const std::string& line : before)
      text += fmt::format("    {} {}\n", palette.paint(Style::Error, "-"), printable(line));
    for (const std::string& line : after)
      text += fmt::format("    {} {}\n", palette.paint(Style::Note, "+"), printable(line));
  }
  return text;
}

std::string format_body(const Explanation& explanation, const Palette& palette) {
  std::string text;
  for (const std::string& sentence : explanation.sentences) text += wrapped(printable(sentence), 2);
  for (const auto& [heading, rows] : explanation.tables) text += table(heading, rows, palette);
  for (const std::string& remark : explanation.remarks) text += "\n" + wrapped(printable(remark), 2);
  return text;
}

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
    text += headline(process, report.job, status_text(process), style, process.reason, palette);
  }
  for (const std::string& sentence : corrections_in(report))
    text += fmt::format("{}: {}\n", palette.paint(Style::Note, "note"), printable(sentence));
  if (!has_details) return text + peak_and_failure(report.job, palette, false);
  if (worst.clock != nullptr) {
    if (processes.size() > 1)
      text += fmt::format("\n{}:\n", palette.paint(Style::Bold, printable(title_of(worst, report.job))));
    text += details(worst, palette);
  }
  text += peak_and_failure(report.job, palette, true);
  if (report.has_failed && report.outcome)
    text +=
        fmt::format("\n{}: the command {}\n", palette.paint(Style::Error, "failed"), report.outcome->text());
  return text;
}

}  // namespace torchleak
