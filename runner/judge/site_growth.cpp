#include "runner/judge/site_growth.h"

#include <algorithm>
#include <utility>

namespace torchleak::runner {
namespace {

// A second block from one line may be a copy that is replaced from then on. It takes size to be a leak.
constexpr double kLeastHeightOfTwoStairs = 2 << 20;
constexpr Demands kMoreBlocks{.per_step = 1e-6};
constexpr Demands kLargerBlocks{.per_step = 1, .stairs = 4};

Series in_samples(const Clock& clock, size_t site, double SiteUse::* part) {
  return series_of(clock.samples, [&](const Sample& sample) {
    const auto found = sample.sites.find(site);
    return found == sample.sites.end() ? 0 : found->second.*part;
  });
}

Series in_steps(const Clock& clock, size_t site, double SiteUse::* part) {
  Series series;
  double value = 0;
  for (const Step& step : clock.steps) {
    if (const auto found = step.changes.find(site); found != step.changes.end()) value = found->second.*part;
    if (step.step > 1) series.push_back({step.step, value});
  }
  return series;
}

// A trend rises at least twice. That spares most of the sites.
std::vector<size_t> candidates(const Clock& clock) {
  std::map<size_t, std::pair<double, int>> seen;
  const auto note = [&](const std::map<size_t, SiteUse>& sites, bool is_first) {
    for (const auto& [site, use] : sites) {
      auto& [bytes, rises] = seen[site];
      rises += std::exchange(bytes, use.bytes) < use.bytes && !is_first ? 1 : 0;
    }
  };
  if (clock.has_sites_in_steps) {
    for (const Step& step : clock.steps) note(step.changes, &step == clock.steps.data());
  } else {
    for (const Sample& sample : clock.samples) note(sample.sites, &sample == clock.samples.data());
  }
  std::vector<size_t> sites;
  for (const auto& [site, history] : seen) {
    if (history.second >= 2) sites.push_back(site);
  }
  return sites;
}

SiteRise rise_of(const Clock& clock, size_t site) {
  // Between samples the figures include garbage.
  const bool is_dense = clock.has_sites_in_steps && slope(in_steps(clock, site, &SiteUse::freed)) == 0;
  const auto series = is_dense ? in_steps : in_samples;
  const Series bytes = series(clock, site, &SiteUse::bytes);
  const Series blocks = series(clock, site, &SiteUse::blocks);
  if (!is_dense && is_drained(blocks)) return {};
  const Rise more = lasting_rise_of(blocks, kMoreBlocks);
  if (!more) return {noise_of(bytes) == 0 && is_dense ? lasting_rise_of(bytes, kLargerBlocks) : Rise{}};
  Rise rise = lasting_rise_of(bytes, {.per_step = kMoreBlocks.per_step});
  if (!rise) {
    // Its line also makes blocks of varying size, which are not kept.
    const auto onset = std::ranges::lower_bound(bytes, more.onset, {}, &Point::step);
    rise = {steady_rise({onset, bytes.end()}, 1), more.onset, bytes.back().value - onset->value, more.stairs};
  }
  if (more.stairs == 2 && rise.height < kLeastHeightOfTwoStairs) return {};
  return {rise, true};
}

}  // namespace

std::map<size_t, SiteRise> rises_by_site(const Clock& clock) {
  std::map<size_t, SiteRise> rises;
  for (const size_t site : candidates(clock)) {
    if (const SiteRise rise = rise_of(clock, site)) rises[site] = rise;
  }
  return rises;
}

Clock part_of(const Clock& clock, double first, double last) {
  Clock part = clock;
  const auto is_outside = [&](const auto& record) { return record.step < first || record.step > last; };
  std::erase_if(part.steps, is_outside);
  std::erase_if(part.samples, is_outside);
  std::erase_if(part.gpu_samples, [&](const GpuSample& sample) { return sample.step > last; });
  part.step_count = last - first + 1;
  if (part.steps.empty()) return part;
  for (auto step = clock.steps.rbegin(); step != clock.steps.rend(); ++step) {
    if (step->step < first) part.steps.front().changes.insert(step->changes.begin(), step->changes.end());
  }
  return part;
}

}  // namespace torchleak::runner
