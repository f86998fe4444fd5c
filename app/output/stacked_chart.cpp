#include "app/output/stacked_chart.h"

#include <fmt/core.h>

#include "app/output/charts.h"
#include "runner/judge/phrases.h"

namespace torchleak {
namespace {

constexpr double kStackWidth = 1100;
constexpr double kStackHeight = 240;
constexpr double kStackLeft = 72;
constexpr double kStackRight = kStackWidth - 16;
constexpr double kStackTop = 38;
constexpr double kStackBottom = kStackHeight - 24;
constexpr double kRoomForStep = 80;
constexpr double kRoomForTick = 4;

class Canvas {
 public:
  explicit Canvas(const runner::Chart& chart)
      : chart_(chart), top_(axis_top(chart.live.at(chart.peak), true)) {}

  std::string grid() const {
    std::string svg;
    for (const double value : {0.0, top_ / 2, top_})
      svg += grid_line(kStackLeft, kStackRight, y_of(value), runner::bytes_text(value));
    return svg;
  }

  // It raises `floor` by the band.
  std::string outline(const runner::Band& band, std::vector<double>& floor) const {
    const std::vector<double> below = floor;
    for (size_t column = 0; column < floor.size(); ++column) floor[column] += band.values[column];
    std::string path = fmt::format("M{},{:.1f}", kStackLeft, y_of(below.front()));
    for (size_t column = 0; column < floor.size(); ++column) {
      if (column == 0 || floor[column] != floor[column - 1])
        path += fmt::format("H{:.1f}V{:.1f}", x_of(column), y_of(floor[column]));
    }
    for (size_t column = floor.size(); column > 0; --column) {
      if (column == floor.size() || below[column - 1] != below[column])
        path += fmt::format("H{:.1f}V{:.1f}", x_of(column), y_of(below[column - 1]));
    }
    return path + fmt::format("H{}Z", kStackLeft);
  }

  std::string steps() const {
    std::string svg;
    double last_tick = 0;
    double last_label = 0;
    for (const auto& [column, step] : chart_.ends_of_steps) {
      const double x = x_of(column + 1);
      if (x - last_tick < kRoomForTick) continue;
      last_tick = x;
      svg += upright("step", x, kStackBottom, kStackBottom + 7);
      if (x - last_label < kRoomForStep) continue;
      last_label = x;
      svg += fmt::format(R"(<text x="{:.1f}" y="{}" text-anchor="end">step {}</text>)", x + 4,
                         kStackBottom + 19, step);
    }
    for (const size_t column : chart_.gaps)
      svg += upright("gap", x_of(column + 1), kStackTop + 1, kStackBottom + 1);
    return svg;
  }

  std::string events() const {
    const double peak = chart_.live[chart_.peak];
    const double middle = (x_of(chart_.peak) + x_of(chart_.peak + 1)) / 2;
    return mark("peak", middle, kStackTop - 8, y_of(peak), "peak, " + runner::bytes_text(peak)) +
           (chart_.failure
                ? mark("failure", x_of(*chart_.failure + 1), kStackTop - 24, kStackBottom, "out of memory")
                : "");
  }

 private:
  static std::string upright(std::string_view style, double x, double top, double bottom) {
    return fmt::format(R"(<line class="{0}" x1="{1:.1f}" x2="{1:.1f}" y1="{2:.1f}" y2="{3:.1f}"/>)", style, x,
                       top, bottom);
  }

  static std::string mark(std::string_view style, double x, double top, double bottom,
                          const std::string& text) {
    const bool is_left = x < kStackWidth / 2;
    return upright(style, x, top - 10, bottom) +
           fmt::format(R"(<text class="{}" x="{:.1f}" y="{}" text-anchor="{}">{}</text>)", style,
                       x + (is_left ? 6 : -6), top, is_left ? "start" : "end", text);
  }

  double x_of(size_t column) const {
    return kStackLeft +
           (kStackRight - kStackLeft) * static_cast<double>(column) / static_cast<double>(chart_.live.size());
  }
  double y_of(double value) const { return kStackBottom - (kStackBottom - kStackTop) * value / top_; }

  const runner::Chart& chart_;
  double top_;
};

}  // namespace

std::string stacked_chart(const runner::Chart& chart, const std::vector<runner::Band>& bands,
                          const std::vector<Layer>& layers, std::string_view id, std::string_view title) {
  const Canvas canvas(chart);
  std::string svg = fmt::format(R"(<svg viewBox="0 0 {} {}" role="group" aria-label="{}">)", kStackWidth,
                                kStackHeight, title);
  svg += fmt::format(
      R"svg(<pattern id="{}-hatch" width="7" height="7" patternUnits="userSpaceOnUse" )svg"
      R"svg(patternTransform="rotate(45)"><rect class="hatch" width="2" height="7"/></pattern>)svg",
      id);
  svg += canvas.grid();
  std::vector<double> floor(chart.live.size());
  for (const auto& [band, label, target, style] : layers) {
    const std::string outline = canvas.outline(bands.at(band), floor);
    const std::string hatching = fmt::format(R"svg(<path fill="url(#{}-hatch)" d="{}"/>)svg", id, outline);
    svg += fmt::format(R"(<a href="#{}"><title>{}</title><path class="{}" d="{}"/>{}</a>)", target, label,
                       style, outline, bands.at(band).is_unused ? hatching : "");
  }
  return svg + canvas.steps() + canvas.events() + "</svg>";
}

}  // namespace torchleak
