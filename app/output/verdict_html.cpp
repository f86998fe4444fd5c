// The page of `verify`: each finding's source beside what was measured for it.
#include <fmt/core.h>

#include <algorithm>

#include "app/output/formats.h"
#include "app/output/growth_output.h"
#include "app/output/html.h"

namespace torchleak {
namespace {

constexpr uint32_t kContextLines = 2;
// Generated code can put a megabyte on one line.
constexpr uint32_t kExcerptBytes = 300;

std::string code_line(const Location& flagged, uint32_t number, uint32_t indent) {
  const Source& source = *flagged.source;
  Range line = source.line(number);
  line.begin = std::min(line.begin + indent, line.end);
  const uint32_t whole_end = line.end;
  line.end = std::min(line.end, line.begin + kExcerptBytes);
  while (line.end < whole_end && is_utf8_continuation(source.text()[line.end])) ++line.end;
  const uint32_t begin = std::clamp(flagged.range.begin, line.begin, line.end);
  const uint32_t end = std::clamp(flagged.range.end, begin, line.end);
  const auto part = [&](uint32_t from, uint32_t to) { return html::escaped(source.slice({from, to})); };
  return fmt::format("<span class=\"faint\">{:>5}  </span>{}{}{}\n", number, part(line.begin, begin),
                     begin == end ? "" : "<mark>" + part(begin, end) + "</mark>", part(end, line.end));
}

std::string excerpt(const Report& report, const TraceStep& step, const Finding& finding) {
  const uint32_t context = step.location == finding.location ? kContextLines : 0;
  const Source& source = *step.location.source;
  const uint32_t number = source.position(step.location.range.begin).line;
  const uint32_t last = source.position(static_cast<uint32_t>(source.text().size()) - 1).line;
  std::string text = fmt::format(
      "<h3>{}{}</h3><pre>", html::prose(step.message.empty() ? "the finding" : step.message),
      &source == finding.location.source ? "" : ", in " + html::escaped(report.path_of(step.location)));
  const uint32_t first = std::max(number, context + 1) - context;
  const uint32_t end = std::min(number + context, last) + 1;
  size_t indent = kExcerptBytes;
  for (uint32_t shown = first; shown < end; ++shown)
    indent = std::min(indent, source.slice(source.line(shown)).find_first_not_of(" \t"));
  for (uint32_t shown = first; shown < end; ++shown)
    text += code_line(step.location, shown, static_cast<uint32_t>(indent));
  return text + "</pre>";
}

std::string source_column(const Report& report, const Finding& finding) {
  std::string text;
  if (std::ranges::count(finding.trace, finding.location, &TraceStep::location) == 0)
    text += excerpt(report, {finding.location, ""}, finding);
  for (const TraceStep& step : finding.trace) text += excerpt(report, step, finding);
  return text + fmt::format("<p><b>Fix:</b> {}</p>", html::prose(finding.fix.description));
}

std::string evidence_column(const runner::Verdict& verdict) {
  std::string text;
  for (const runner::RankVerdict& rank : verdict.ranks) {
    const std::string_view ruling = name_of(rank.evidence.ruling);
    const std::string title = fmt::format("rank {}", rank.rank);
    text += fmt::format(R"(<h3>{}</h3><p><b class="{}">{}:</b> {}</p>)", title, ruling, ruling,
                        html::prose(rank.evidence.reason));
    if (const std::string fix = fix_text(rank); !fix.empty())
      text += fmt::format("<p><b>With the fix:</b> {}</p>", html::prose(fix));
    if (rank.before != nullptr)
      text += html::figure(plot_of(rank), title, rank.evidence.ruling == runner::Ruling::Confirmed);
  }
  return text;
}

std::string section(const Report& report, const Finding& finding, const runner::Verdict& verdict) {
  const std::string_view ruling = name_of(verdict.decisive().evidence.ruling);
  const auto& [source, range] = finding.location;
  return fmt::format(R"(<section><h2>{}{}</h2><p><code class="faint">{}:{}</code></p><p>{}</p>)"
                     R"(<div class="columns"><div>{}</div><div>{}</div></div></section>)",
                     html::badge(ruling, ruling), finding.rule,
                     html::escaped(report.path_of(finding.location)), source->position(range.begin).line,
                     html::prose(finding.message), source_column(report, finding), evidence_column(verdict));
}

std::string section(const Report& report, const UnexplainedGrowth& growth) {
  const runner::Advice* advice = advice_of(growth);
  const runner::SourceLine place = place_of(growth);
  std::string measured;
  for (const std::string& remark : remarks_on(growth))
    measured += fmt::format("<p>{}</p>", html::prose(remark));
  // A worker's edits are compared in its parent, whose chart would show nothing.
  const bool has_both = growth.fix.effect && growth.fix.trace == growth.process->trace;
  measured += html::figure(has_both ? plot_of(growth.fix) : plot_of(*growth.process),
                           fmt::format("rank {}", growth.process->rank), true);
  return fmt::format(
      R"(<section><h2>{}{}</h2><p><code class="faint">{}</code></p><p>{}</p>)"
      R"(<div class="columns"><div>{}</div><div>{}</div></div></section>)",
      html::badge("growth", "growth"), kGrowthLabel,
      place.path.empty() ? "" : html::escaped(shown_line(place)), html::prose(headline_of(growth, report)),
      advice != nullptr ? html::remedy(*advice)
                        : fmt::format("<p><b>Remedy:</b> {}</p>", html::prose(remedy_of(growth))),
      measured);
}

}  // namespace

std::string format_html(const Report& report) {
  using runner::Ruling;
  if (!report.baseline) return html::page("torchleak: verdicts", "");
  std::string body =
      html::command_line(*report.baseline) +
      fmt::format("<p>{} {}</p>\n",
                  report.verdicts.empty() ? "There is no finding to verify." : verdict_summary(report),
                  html::prose(growth_summary(report)));
  for (const UnexplainedGrowth& growth : report.growths) body += section(report, growth) + "\n";
  for (const Ruling ruling : {Ruling::Confirmed, Ruling::Inconclusive, Ruling::Refuted, Ruling::NotReached}) {
    for (size_t index = 0; index < report.verdicts.size(); ++index) {
      if (report.verdicts[index].decisive().evidence.ruling == ruling)
        body += section(report, report.findings[index], report.verdicts[index]) + "\n";
    }
  }
  return html::page("torchleak: verdicts", body + html::process_sections(report.baseline->job));
}

}  // namespace torchleak
