#include "app/output/peak_html.h"

#include <fmt/core.h>

#include "app/output/html.h"
#include "app/output/peak_measurements.h"
#include "app/output/stacked_chart.h"
#include "runner/judge/phrases.h"

namespace torchleak::html {
namespace {

using runner::Band;

std::string label_of(const Band& band) {
  if (band.name.root.empty()) return band.name.text.empty() ? "everything else" : kind_text(band.name.text);
  return band.name.text + (band.name.function.empty() ? "" : " in " + band.name.function) +
         (band.is_unused ? " (unused)" : "");
}

// A band links to its lines, which the style sheet shows while they are the page's target.
std::string figure_of(std::vector<Band> runner::Chart::* division, const runner::Peak& peak,
                      std::string_view title, const std::string& id) {
  const std::vector<Band>& bands = peak.chart.*division;
  std::vector<Layer> layers;
  std::string legend;
  std::string lines;
  for (size_t index = 0; index < bands.size(); ++index) {
    const Band& band = bands[index];
    if (band.lines.empty()) continue;
    double highest = 0;
    for (const runner::LiveLine& line : band.lines) highest += line.bytes;
    const Layer& layer = layers.emplace_back(Layer{
        index, escaped(label_of(band)), fmt::format("{}-{}", id, index), fmt::format("band-{}", index)});
    legend += fmt::format(R"(<a href="#{}"><i class="{}{}"></i>{}</a>)", layer.target, layer.style,
                          band.is_unused ? " unused" : "", layer.label);
    lines += fmt::format(
        R"(<div class="lines" id="{}">{}</div>)", layer.target,
        table(fmt::format("<b>{}</b> at its largest, {}, by line", layer.label, runner::bytes_text(highest)),
              live_rows(band.lines, 0)));
  }
  std::string charts = stacked_chart(peak.chart, bands, layers, id, title);
  if (const auto& near = peak.close_up) {
    charts += R"(<p class="faint">Around the peak</p>)" +
              stacked_chart(*near, (*near).*division, layers, id + "-near",
                            fmt::format("{}, around the peak", title));
  }
  return fmt::format(R"(<figure class="stacked"><figcaption>{}. Click a band for its lines.</figcaption>{})"
                     R"(<div class="legend">{}</div>{}</figure>)",
                     title, charts, legend, lines);
}

std::string section_of(const Explanation& explanation, std::string_view style, const std::string& title,
                       const std::string& charts) {
  std::string text = fmt::format("<section><h2>{}{}: {}</h2>", badge(style, explanation.label),
                                 escaped(title), escaped(explanation.headline));
  for (const std::string& sentence : explanation.sentences) text += fmt::format("<p>{}</p>", prose(sentence));
  std::string advice;
  std::string columns;
  for (const auto& [heading, rows] : explanation.tables) {
    if (!rows.empty())
      (rows.front().note.empty() ? columns : advice) += "<div>" + table(heading, rows) + "</div>";
  }
  for (const std::string& remark : explanation.remarks) advice += fmt::format("<p>{}</p>", prose(remark));
  return fmt::format(R"({}{}{}<div class="columns narrow">{}</div></section>)", text, charts, advice,
                     columns) +
         "\n";
}

}  // namespace

std::string peak_section(const runner::Process& process, const runner::Job& job) {
  if (!process.peak) return "";
  const runner::Chart& chart = process.peak->chart;
  const auto number = &process - job.processes.data();
  const std::string charts =
      figure_of(&runner::Chart::kinds, *process.peak, "Live tensors by kind",
                fmt::format("kind-{}", number)) +
      figure_of(&runner::Chart::holders, *process.peak, "Live tensors by what keeps them",
                fmt::format("holder-{}", number)) +
      fmt::format(
          R"(<p class="faint">The horizontal axis counts allocations, and each tick is the end of a step.{}</p>)",
          chart.gaps.empty() ? ""
                             : " A break stands for steps that repeat earlier ones and use no more memory.");
  return section_of(explanation_of(*process.peak), "faint", title_of(process, job), charts);
}

std::string failure_section(const runner::Process& process, const runner::Job& job) {
  if (!process.out_of_memory) return "";
  return section_of(explanation_of(*process.out_of_memory, process.peak != nullptr), "growth",
                    title_of(process, job), "");
}

}  // namespace torchleak::html
