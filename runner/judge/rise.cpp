#include "runner/judge/rise.h"

#include <algorithm>
#include <span>

namespace torchleak::runner {
namespace {

// At each point, the lowest value from there on.
Series floor_of(Series series) {
  for (size_t index = series.size(); index-- > 1;)
    series[index - 1].value = std::min(series[index - 1].value, series[index].value);
  return series;
}

class Staircase {
 public:
  Staircase(const Series& series, const Demands& demands)
      : series_(series), floor_(floor_of(series)), demands_(demands) {
    // Counters and logged numbers go on adding a few bytes.
    const double trickle = std::min(slope(floor_) / 100, demands.per_step / 2);
    for (size_t index = 1; index < floor_.size(); ++index) {
      if (slope({floor_[index - 1], floor_[index]}) <= trickle) continue;
      if (stairs_.empty() || stairs_.back().top != index - 1) stairs_.push_back({.foot = index - 1});
      stairs_.back().top = index;
    }
  }

  Rise rise() const {
    if (stairs_.empty()) return {};
    const Rise last = unbroken(stairs_.back());
    for (size_t first = 0; first + demands_.stairs <= stairs_.size(); ++first) {
      // Stairs that are tiny beside a last unbroken rise would only water its rate down.
      if (last && 2 * last.height > floor_.back().value - floor_[stairs_[first].foot].value) break;
      if (const Rise found = in_stairs(std::span(stairs_).subspan(first))) return found;
    }
    return last;
  }

 private:
  double height_of(const Climb& stair) const { return floor_[stair.top].value - floor_[stair.foot].value; }

  // Otherwise it is one more tooth of a saw, or noise that happens to end high.
  bool ends_above_the_past(size_t foot) const {
    const double past = std::ranges::max(std::span(series_).first(foot + 1), {}, &Point::value).value;
    return floor_.back().value - past > (floor_.back().value - floor_[foot].value) / 2;
  }

  Rise unbroken(const Climb& stair) const {
    const size_t least_length = std::clamp<size_t>((floor_.size() - 1) / 2, 2, demands_.points);
    const bool reaches_the_end = stair.top + (floor_.size() > 12 ? 3 : 1) >= floor_.size();
    if (stair.top - stair.foot < least_length || !reaches_the_end || !ends_above_the_past(stair.foot))
      return {};
    const auto points = std::span(floor_).subspan(stair.foot, stair.top - stair.foot + 1);
    // It may have begun anywhere between its first two points.
    const auto known = stair.foot > 0 && points.size() > 3 ? points.subspan(1) : points;
    const double per_step = steady_rise({known.begin(), known.end()}, demands_.per_step);
    // A jump at its start is no part of it.
    const double height =
        std::min(height_of(stair), 2 * per_step * (points.back().step - points.front().step));
    return {per_step, points.front().step, height, 1};
  }

  Rise in_stairs(std::span<const Climb> stairs) const {
    const Point& first = floor_[stairs.front().top];
    const Point& last = floor_[stairs.back().top];
    const double height = last.value - floor_[stairs.front().foot].value;
    double longest_wait = 0;
    for (size_t index = 1; index < stairs.size(); ++index)
      longest_wait =
          std::max(longest_wait, floor_[stairs[index].top].step - floor_[stairs[index - 1].top].step);
    const bool goes_on = floor_.back().step - last.step <= 2 * longest_wait;
    const bool is_even =
        std::ranges::all_of(stairs, [&](const Climb& one) { return height_of(one) <= 0.7 * height; });
    // A cache that follows the largest input so far gains less and less.
    const auto middle =
        std::ranges::lower_bound(floor_, (first.step + floor_.back().step) / 2, {}, &Point::step);
    const bool keeps_pace = stairs.size() == 2 || 8 * (last.value - std::prev(middle)->value) >= height;
    const double per_step = slope({first, last});
    if (!goes_on || !is_even || !keeps_pace || per_step < demands_.per_step ||
        !ends_above_the_past(stairs.front().foot))
      return {};
    return {per_step, floor_[stairs.front().foot].step, std::min(height, 3 * (last.value - first.value)),
            stairs.size()};
  }

  const Series& series_;
  Series floor_;
  const Demands& demands_;
  std::vector<Climb> stairs_;
};

// Under noise or a saw, the lowest values show the rate better than the last ones do.
Rise rise_of_lows(const Series& series, const Demands& demands) {
  size_t falls = 0;
  for (size_t index = 1; index < series.size(); ++index)
    falls += series[index].value < series[index - 1].value ? 1 : 0;
  if (falls < demands.stairs || has_levelled_off(series)) return {};
  const double per_step = steady_rise(series, demands.per_step, noise_of(series));
  return {per_step, series.front().step, per_step * (series.back().step - series.front().step), falls + 1};
}

}  // namespace

Rise lasting_rise_of(const Series& series, const Demands& demands) {
  if (series.size() < 3) return {};
  const Rise lows = rise_of_lows(series, demands);
  return lows ? lows : Staircase(series, demands).rise();
}

Series without_large_free(Series series) {
  size_t after = 0;
  double largest = 0;
  for (size_t index = 1; index < series.size(); ++index) {
    if (const double fall = series[index - 1].value - series[index].value; fall > largest) {
      after = index;
      largest = fall;
    }
  }
  const Series before(series.begin(), series.begin() + static_cast<ptrdiff_t>(after));
  if (largest <= 2 * (highest(before) - lowest(before))) return series;
  // What rose between the two points is lost in the fall, so the rate before stands in for it.
  const double hidden = slope(before) * (series[after].step - before.back().step);
  for (Point& point : std::span(series).subspan(after)) point.value += largest + hidden;
  return series;
}

std::vector<Climb> climbs_of(const Series& series) {
  std::vector<Climb> climbs;
  Climb climb;
  for (size_t index = 1; index < series.size(); ++index) {
    const double value = series[index].value;
    const double top = series[climb.top].value;
    if (value > top) {
      climb.top = index;
    } else if (4 * (top - value) >= top - series[climb.foot].value) {
      if (climb.top > climb.foot) climbs.push_back(climb);
      climb = {index, index};
    }
  }
  if (climb.top > climb.foot) climbs.push_back(climb);
  return climbs;
}

}  // namespace torchleak::runner
