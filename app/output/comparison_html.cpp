// A comparison of two runs as a page.
#include <fmt/core.h>

#include "app/output/comparison_formats.h"
#include "app/output/html.h"

namespace torchleak {
namespace {

// Both have one scale and one figure: that of what grows, or else the peaks.
std::string chart_of(const runner::ProcessComparison& pair, const std::string& title) {
  if (!pair.steps) return "";
  const runner::Process& shown = pair.after->growth.leader() ? *pair.after : *pair.before;
  const Plot plot = plot_of(shown.growth.leader(), *pair.steps->before, *pair.before->trace,
                            *pair.steps->after, *pair.after->trace);
  const std::string svg = html::figure(plot, title, true, "before", "after");
  return fmt::format(R"(<div class="runs {}">{}</div>)", name_of(pair.change), svg);
}

std::string section(const runner::ProcessComparison& pair, const ComparisonReport& report) {
  const std::string title = title_of(pair, report);
  const Explanation explanation = explanation_of(pair);
  std::string text =
      fmt::format("<section><h2>{}{}: {}</h2>", html::badge(explanation.label, explanation.label),
                  html::escaped(title), html::prose(explanation.headline));
  for (const std::string& sentence : explanation.sentences)
    text += fmt::format(R"(<p class="faint">{}</p>)", html::escaped(sentence));
  text += fmt::format(R"(<div class="columns">{}<div>)", chart_of(pair, title));
  for (const auto& [heading, rows] : explanation.tables) text += html::table(heading, rows);
  return text + "</div></div></section>\n";
}

}  // namespace

std::string format_html(const ComparisonReport& report) {
  const std::string_view change = name_of(report.comparison.change());
  std::string body =
      fmt::format("<p>{}{}</p>\n", html::badge(change, change), html::escaped(summary_of(report)));
  for (const runner::ProcessComparison& pair : report.comparison.processes) body += section(pair, report);
  body += R"(<h2 class="part">The later run</h2>)" + html::process_sections(report.after);
  return html::page("torchleak: before and after", body);
}

}  // namespace torchleak
