#include "runner/judge/host_growth.h"

#include <algorithm>

#include "runner/judge/growth.h"

namespace torchleak::runner {
namespace {

// Libraries import and fill their caches in a few stairs.
constexpr Demands kDrifting{.per_step = kLeastTensorRise, .stairs = 4, .points = 4};

// A late import is one jump. With a little drift on either side of it, it would read as a steep rise.
Series without_lone_jump(Series series) {
  constexpr double kTimesAsSteep = 100;
  std::vector<std::pair<double, size_t>> rates;
  for (size_t index = 1; index < series.size(); ++index)
    rates.emplace_back(slope({series[index - 1], series[index]}), index);
  std::ranges::sort(rates, std::greater());
  if (rates.size() < 2 || rates[0].first <= kTimesAsSteep * rates[1].first) return series;
  const size_t after = rates[0].second;
  const double jump = (rates[0].first - rates[1].first) * (series[after].step - series[after - 1].step);
  for (size_t index = after; index < series.size(); ++index) series[index].value -= jump;
  return series;
}

Rise rise_of_sparse(const Series& samples) {
  const Series series = without_lone_jump(without_large_free(samples));
  return is_drained(series, kMebibyte) && noise_of(series) < kMebibyte ? Rise{}
                                                                       : lasting_rise_of(series, kDrifting);
}

}  // namespace

Series heap_and_objects(const Clock& clock) {
  return series_of(clock.samples,
                   [](const Sample& one) { return one.other + kBytesPerObject * one.objects; });
}

bool is_past_drift(const Rise& rise, const Clock& clock) {
  // Each test has code of its own to load.
  if (clock.kind == ClockKind::Test) return rise.per_step >= kMebibyte && rise.height >= 64 * kMebibyte;
  const bool is_from_the_start = clock.samples.empty() || rise.onset <= clock.samples.front().step;
  // In a distributed job the heap can rise about as fast for the first few steps.
  const bool is_steep = rise.per_step >= kLeastHeapRise && rise.height >= kMebibyte / 2;
  return rise.height >= 4 * kMebibyte || (is_steep && is_from_the_start);
}

Rise heap_rise(const Clock& clock) {
  // Objects that the first collections free must not hide a rise of the heap.
  for (const Series& series : {heap_and_objects(clock), series_of(clock.samples, &Sample::other)}) {
    if (const Rise rise = rise_of_sparse(series); rise && is_past_drift(rise, clock)) return rise;
  }
  return {};
}

Rise rest_rise(const Clock& clock) {
  const Rise rise = rise_of_sparse(series_of(clock.samples, &Sample::rest));
  if (!rise || rise.height < 16 * kMebibyte || !is_past_drift(rise, clock)) return {};
  // It also rises when the allocator gives up reserve that it had never touched.
  const Series whole = without_large_free(series_of(clock.samples, &Sample::private_bytes));
  const auto onset = std::ranges::lower_bound(whole, rise.onset, {}, &Point::step);
  return 2 * (whole.back().value - onset->value) >= rise.height ? rise : Rise{};
}

}  // namespace torchleak::runner
