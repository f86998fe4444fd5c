#include "app/output/charts.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace torchleak {
namespace {

using runner::Point;
using runner::Series;

constexpr int kColumns = 48;
constexpr int kRows = 4;

constexpr double kWidth = 520;
constexpr double kHeight = 220;
constexpr double kLeft = 72;
constexpr double kRight = kWidth - 16;
constexpr double kTop = 14;
constexpr double kBottom = kHeight - 30;

// The latest value that was known at `step`.
double value_at(const Series& series, double step) {
  const auto after = std::ranges::upper_bound(series, step, {}, &Point::step);
  return (after == series.begin() ? after : after - 1)->value;
}

}  // namespace

double axis_top(double value, bool is_in_bytes) {
  value = std::max(value, 4.0);
  const double base = is_in_bytes ? 2 : 10;
  const double unit = std::pow(base, std::floor(std::log(value) / std::log(base)) - (is_in_bytes ? 1 : 0));
  return std::ceil(value / unit) * unit;
}

std::string grid_line(double left, double right, double y, const std::string& label) {
  return fmt::format(
      R"(<line x1="{0}" x2="{1}" y1="{2:.1f}" y2="{2:.1f}"/><text x="{3}" y="{4:.1f}" text-anchor="end">{5}</text>)",
      left, right, y, left - 8, y + 4, label);
}

std::string terminal_chart(const Plot& plot, std::string_view indent) {
  static constexpr std::array<std::string_view, 9> kBlocks{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const Series& values = plot.values;
  if (values.size() < 2) return "";
  const double top = std::max(highest(values), 1.0);
  const double first = values.front().step;
  const double last = values.back().step;
  const std::string top_label = plot.label(top);
  std::string chart;
  for (int row = kRows - 1; row >= 0; --row) {
    chart += fmt::format("{}{:>{}} │", indent,
                         row == kRows - 1 ? top_label
                         : row == 0       ? "0"
                                          : "",
                         top_label.size());
    for (int column = 0; column < kColumns; ++column) {
      const double value = value_at(
          values, first + (last + 1 - first) * column / kColumns + (column + 1 == kColumns ? last : 0));
      const double eighths = std::ceil(8 * kRows * value / top) - 8 * row;
      chart += kBlocks.at(static_cast<size_t>(std::clamp(eighths, 0.0, 8.0)));
    }
    chart.erase(chart.find_last_not_of(' ') + 1);
    chart += '\n';
  }
  return chart + fmt::format("{}{:>{}} └ {}, steps {} to {}\n", indent, "", top_label.size(), plot.title,
                             first, last);
}

std::string svg_chart(const Plot& plot) {
  if (plot.values.size() < 2) return "";
  const double top = axis_top(std::max(highest(plot.values), highest(plot.fixed)), plot.is_in_bytes);
  const double first = plot.values.front().step;
  const double last = std::max(plot.values.back().step, plot.fixed.empty() ? 0 : plot.fixed.back().step);
  const auto x_of = [&](double step) { return kLeft + (kRight - kLeft) * (step - first) / (last - first); };
  const auto y_of = [&](double value) { return kBottom - (kBottom - kTop) * value / top; };
  std::string svg = fmt::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{} over steps">)", kWidth,
                                kHeight, plot.title);
  for (const double value : {0.0, top / 2, top})
    svg += grid_line(kLeft, kRight, y_of(value), plot.label(value));
  svg += fmt::format(
      R"(<text x="{0}" y="{1}">step {2}</text><text x="{3}" y="{1}" text-anchor="end">step {4}</text>)",
      kLeft, kBottom + 20, first, kRight, last);
  for (const auto& [name, series] : {std::pair("before", &plot.values), std::pair("after", &plot.fixed)}) {
    std::string points;
    for (const Point& point : *series)
      points += fmt::format("{:.1f},{:.1f} ", x_of(point.step), y_of(point.value));
    if (!points.empty()) svg += fmt::format(R"(<polyline class="{}" points="{}"/>)", name, points);
  }
  return svg + "</svg>";
}

}  // namespace torchleak
