#include "runner/judge/trend.h"

#include <algorithm>
#include <array>
#include <span>

namespace torchleak::runner {
namespace {

using Part = std::span<const Point>;

// By steps, or by points where that would leave one empty. It needs three points.
std::array<Part, 3> thirds_of(const Series& series) {
  const double length = series.back().step - series.front().step;
  const auto points_before = [&](double share) {
    const double step = series.front().step + share * length;
    return static_cast<size_t>(std::ranges::lower_bound(series, step, {}, &Point::step) - series.begin());
  };
  size_t second = points_before(1.0 / 3);
  size_t third = points_before(2.0 / 3);
  if (second == 0 || second == third) {
    second = series.size() / 3;
    third = 2 * series.size() / 3;
  }
  const Part all(series);
  return {all.first(second), all.subspan(second, third - second), all.subspan(third)};
}

double rate(const Point& from, const Point& to) { return (to.value - from.value) / (to.step - from.step); }

}  // namespace

double steady_rise(const Series& series, double least, double noise) {
  if (series.size() < 3) return 0;
  std::array<Point, 3> lows;
  std::ranges::transform(thirds_of(series), lows.begin(),
                         [](Part part) { return std::ranges::min(part, {}, &Point::value); });
  const auto& [first, second, third] = lows;
  const bool rises = rate(first, second) >= least && rate(second, third) >= least;
  if (!rises || third.value - first.value <= 2 * noise) return 0;
  // Where something filled up early on, what remains is the rate that lasts.
  return 2 * rate(second, third) < rate(first, second) ? rate(second, third) : rate(first, third);
}

double unbroken_rise(const Series& series, double least) {
  size_t pauses = 0;
  for (size_t index = 1; index < series.size(); ++index)
    pauses += rate(series[index - 1], series[index]) < least ? 1 : 0;
  return 5 * pauses < series.size() ? steady_rise(series, least) : 0;
}

double slope(const Series& series) {
  return series.size() < 2 ? 0 : std::max(0.0, rate(series.front(), series.back()));
}

double noise_of(const Series& series) {
  Series falls;
  for (size_t index = 1; index < series.size(); ++index) {
    if (const double fall = series[index - 1].value - series[index].value; fall > 0)
      falls.push_back({0, fall});
  }
  return 5 * falls.size() >= series.size() ? median(falls) : 0;
}

bool has_levelled_off(const Series& series) {
  if (series.size() < 3) return false;
  // Counters and logged numbers go on adding a few bytes.
  const double least = (highest(series) - lowest(series)) / (series.back().step - series.front().step) / 100;
  double last_rise = series.front().step;
  double longest_wait = 0;
  for (size_t index = 1; index < series.size(); ++index) {
    if (rate(series[index - 1], series[index]) <= least) continue;
    longest_wait = std::max(longest_wait, series[index].step - last_rise);
    last_rise = series[index].step;
  }
  return series.back().step - last_rise > 2 * longest_wait;
}

Series until_drained(const Series& series, double least_fall) {
  Series filling;
  for (const Point& point : series) {
    const double top = highest(filling);
    if (!filling.empty() && top - point.value > std::max(least_fall, (top - series.front().value) / 4)) break;
    filling.push_back(point);
  }
  return filling;
}

bool is_drained(const Series& series, double least_fall) {
  // A fall among the first points is only noise.
  const size_t filling = until_drained(series, least_fall).size();
  return filling < series.size() && filling >= 3;
}

double lowest(const Series& series) {
  return series.empty() ? 0 : std::ranges::min(series, {}, &Point::value).value;
}
double highest(const Series& series) {
  return series.empty() ? 0 : std::ranges::max(series, {}, &Point::value).value;
}

double median(const Series& series) {
  Series sorted = series;
  std::ranges::sort(sorted, {}, &Point::value);
  return sorted.empty() ? 0 : sorted[(sorted.size() - 1) / 2].value;
}

}  // namespace torchleak::runner
