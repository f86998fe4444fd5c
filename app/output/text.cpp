// The reports for people.
#include <fmt/core.h>

#include <algorithm>

#include "app/output/formats.h"
#include "app/output/growth_output.h"
#include "app/output/job_formats.h"
#include "app/output/measurements.h"
#include "runner/judge/phrases.h"

namespace torchleak {
namespace {

using runner::counted;

// Generated code can put a megabyte on one line.
constexpr uint32_t kBytesBefore = 100;
constexpr uint32_t kBytesShown = 200;

Style style_of(Severity severity) {
  if (severity == Severity::Note) return Style::Note;
  return severity == Severity::Error ? Style::Error : Style::Warning;
}

std::string place_of(const Report& report, const Location& location) {
  return printable(report.place_of(location));
}

std::string headline(const Report& report, const Finding& finding, const Palette& palette) {
  return fmt::format("{}: {} {}", palette.paint(Style::Bold, place_of(report, finding.location)),
                     palette.paint(style_of(finding.severity),
                                   fmt::format("{}[{}]", name_of(finding.severity), finding.rule)),
                     printable(finding.message));
}

class Excerpts {
 public:
  Excerpts(const Report& report, const Finding& finding, const Palette& palette)
      : report_(report), finding_(finding), palette_(palette) {
    if (std::ranges::count(finding.trace, finding.location, &TraceStep::location) == 0)
      steps_.push_back({finding.location, ""});
    steps_.insert(steps_.end(), finding.trace.begin(), finding.trace.end());
    for (const TraceStep& step : steps_) width_ = std::max(width_, std::to_string(line_of(step)).size());
  }

  std::string render() const {
    std::string text = margin("", "|") + "\n";
    const auto home_of = [](const Location& location) {
      return std::pair(location.source, location.source->cell_at(location.range.begin));
    };
    auto home = home_of(finding_.location);
    for (const TraceStep& step : steps_) {
      if (std::exchange(home, home_of(step.location)) != home_of(step.location)) {
        text += fmt::format("{} {}\n", margin("", ":::"), place_of(report_, step.location));
      }
      text += excerpt(step);
    }
    return text + margin("", "|") + "\n";
  }

 private:
  static uint32_t line_of(const TraceStep& step) {
    return step.location.source->place(step.location.range.begin).line;
  }

  std::string margin(std::string_view number, std::string_view bar) const {
    return palette_.paint(Style::Margin, fmt::format("{:>{}} {}", number, width_, bar));
  }

  std::string excerpt(const TraceStep& step) const {
    const auto& [source, range] = step.location;
    const Range line = source->line(source->position(range.begin).line);
    const auto at_a_character = [&](uint32_t offset) {
      while (offset < line.end && is_utf8_continuation(step.location.source->text()[offset])) ++offset;
      return offset;
    };
    const uint32_t begin =
        at_a_character(range.begin - line.begin > kBytesBefore ? range.begin - kBytesBefore : line.begin);
    const uint32_t end = at_a_character(std::min(line.end, begin + kBytesShown));
    const size_t indent = count_code_points(source->slice({begin, range.begin}));
    const size_t length =
        count_code_points(source->slice({range.begin, std::max(range.begin, std::min(range.end, end))}));
    const bool is_primary = step.location == finding_.location;
    std::string label(std::max<size_t>(length, 1), is_primary ? '^' : '-');
    if (!step.message.empty()) label += " " + printable(step.message);
    return fmt::format("{} {}\n{} {}{}\n", margin(std::to_string(line_of(step)), "|"),
                       printable(source->slice({begin, end})), margin("", "|"), std::string(indent, ' '),
                       palette_.paint(is_primary ? style_of(finding_.severity) : Style::Margin, label));
  }

  const Report& report_;
  const Finding& finding_;
  const Palette& palette_;
  std::vector<TraceStep> steps_;
  size_t width_ = 1;
};

std::string evidence_text(const runner::Evidence& evidence, const Palette& palette) {
  const Style style = evidence.ruling == runner::Ruling::Confirmed      ? Style::Error
                      : evidence.ruling == runner::Ruling::Inconclusive ? Style::Warning
                                                                        : Style::Note;
  return fmt::format("{} {}", palette.paint(style, fmt::format("{}:", name_of(evidence.ruling))),
                     printable(evidence.reason));
}

std::string verdict_text(const runner::Verdict& verdict, const Palette& palette) {
  const runner::RankVerdict& decisive = verdict.decisive();
  std::string text = evidence_text(decisive.evidence, palette) + "\n";
  if (const std::string fix = fix_text(decisive); !fix.empty())
    text += fmt::format("  with the fix: {}\n", printable(fix));
  const auto agrees = [&](const runner::RankVerdict& rank) {
    return rank.evidence.reason == decisive.evidence.reason;
  };
  if (std::ranges::all_of(verdict.ranks, agrees))
    return verdict.ranks.size() == 1
               ? text
               : text + fmt::format("  the same on all {} ranks\n", verdict.ranks.size());
  for (const runner::RankVerdict& rank : verdict.ranks)
    text += fmt::format("  rank {}: {}\n", rank.rank, evidence_text(rank.evidence, palette));
  return text;
}

std::string headline(const Report& report, const UnexplainedGrowth& growth, const Palette& palette) {
  const runner::SourceLine place = place_of(growth);
  return fmt::format(
      "{}{} {}", place.path.empty() ? "" : palette.paint(Style::Bold, printable(shown_line(place))) + ": ",
      palette.paint(Style::Error, fmt::format("error[{}]", kGrowthLabel)),
      printable(headline_of(growth, report)));
}

std::string growth_text(const Report& report, const UnexplainedGrowth& growth, const Palette& palette) {
  const runner::Advice* advice = advice_of(growth);
  std::string text = headline(report, growth, palette) + "\n";
  text += advice != nullptr ? advice_lines(*advice, palette)
                            : fmt::format("  Remedy: {}\n", printable(remedy_of(growth)));
  for (const std::string& remark : remarks_on(growth)) text += fmt::format("  {}\n", printable(remark));
  return text + "\n";
}

}  // namespace

std::string format_text(const Report& report, const Palette& palette) {
  std::string text;
  for (size_t index = 0; index < report.findings.size(); ++index) {
    const Finding& finding = report.findings[index];
    text += headline(report, finding, palette) + "\n" + Excerpts(report, finding, palette).render();
    text += fmt::format("{} {}\n", palette.paint(Style::Note, "help:"), printable(finding.fix.description));
    text += (report.verdicts.empty() ? "" : verdict_text(report.verdicts[index], palette)) + "\n";
  }
  for (const UnexplainedGrowth& growth : report.growths) text += growth_text(report, growth, palette);
  return text;
}

std::string format_concise(const Report& report, const Palette& palette) {
  std::string text;
  for (size_t index = 0; index < report.findings.size(); ++index) {
    text += headline(report, report.findings[index], palette);
    if (!report.verdicts.empty())
      text += fmt::format(" [{}]", evidence_text(report.verdicts[index].decisive().evidence, palette));
    text += "\n";
  }
  for (const UnexplainedGrowth& growth : report.growths) {
    text += headline(report, growth, palette);
    for (const std::string& remark : remarks_on(growth)) text += fmt::format(" [{}]", printable(remark));
    text += "\n";
  }
  return text;
}

std::string verdict_summary(const Report& report) {
  using runner::Ruling;
  std::string text;
  for (const Ruling ruling : {Ruling::Confirmed, Ruling::Refuted, Ruling::NotReached, Ruling::Inconclusive}) {
    const auto count = std::ranges::count(
        report.verdicts, ruling, [](const runner::Verdict& one) { return one.decisive().evidence.ruling; });
    if (count > 0) text += fmt::format("{} {}, ", count, name_of(ruling));
  }
  return fmt::format("{}in {}.", text, counted(report.runs, "run"));
}

std::string format_summary(const Report& report, size_t fixed) {
  std::string text = fixed > 0 ? fmt::format("Fixed {}.\n", counted(fixed, "finding")) : "";
  std::string counts;
  for (const Severity severity : {Severity::Error, Severity::Warning, Severity::Note}) {
    const auto count = static_cast<size_t>(std::ranges::count(report.findings, severity, &Finding::severity));
    if (count > 0) counts += (counts.empty() ? "" : ", ") + counted(count, name_of(severity));
  }
  // After a run, only that can say that there are no leaks.
  const bool is_clean = !report.baseline || (report.baseline->job.status() == runner::Status::NoGrowth &&
                                             !report.baseline->has_failed);
  const std::string files = counted(report.files_checked, "file");
  text += counts.empty() && !is_clean
              ? fmt::format("`check` has no finding in {}", files)
              : fmt::format("Found {} in {}", counts.empty() ? "no leaks" : counts, files);
  std::string others;
  for (const auto& [count, why] : {std::pair(report.hidden_findings, "more with --severity note"),
                                   std::pair(report.suppressed_findings, "suppressed"),
                                   std::pair(report.accepted_findings, "in the baseline")}) {
    if (count > 0) others += fmt::format("{}{} {}", others.empty() ? "" : ", ", count, why);
  }
  text += others.empty() ? ".\n" : fmt::format(" ({}).\n", others);
  if (!report.limits.empty())
    text += fmt::format(
        "The code was too complex to check fully in {}, first at {}; --format json lists them.\n",
        counted(report.limit_count, "place"), printable(report.place_of(report.limits.front().location)));
  if (report.stale_entries > 0)
    text += fmt::format("The baseline has {} no longer found; --write-baseline updates it.\n",
                        counted(report.stale_entries, "leak"));
  if (!report.verdicts.empty()) text += verdict_summary(report) + "\n";
  for (const Applicability grade : {Applicability::Safe, Applicability::Unsafe}) {
    const auto count = std::ranges::count(report.findings, grade,
                                          [](const Finding& finding) { return finding.fix.applicability; });
    if (count > 0)
      text += fmt::format("{} fixable with {}--fix{}.\n", count, report.verdicts.empty() ? "" : "check ",
                          grade == Applicability::Safe ? "" : " --unsafe-fixes");
  }
  if (const std::string growth = growth_summary(report); !growth.empty()) text += printable(growth) + "\n";
  return text;
}

}  // namespace torchleak
