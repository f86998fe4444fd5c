#include "runner/growth.h"

#include <array>

namespace torchleak::runner {
namespace {

// Even a block of a few bytes that is lost in every step is a leak.
constexpr double kLeastBlockRise = 1;

Series site_series(const Clock& clock, size_t site, double SiteUse::* part) {
  return series_of(clock.samples, [&](const Sample& sample) {
    const auto found = sample.sites.find(site);
    return found == sample.sites.end() ? 0 : found->second.*part;
  });
}

// The sum over the sites whose number of blocks rises too.
double rise_by_site(const Clock& clock, const Trace& trace, bool is_native) {
  double total = 0;
  for (const auto& [site, use] : clock.samples.back().sites) {
    if (site >= trace.sites.size() || trace.sites[site].native.empty() == is_native) continue;
    if (unbroken_rise(site_series(clock, site, &SiteUse::blocks), kLeastCountRise) > 0)
      total += site_rise(clock, site, kLeastBlockRise);
  }
  return total >= kLeastTensorRise ? total : 0;
}

double tensor_rise(const Clock& clock, const Trace& trace, bool has_garbage) {
  const Series uncollected = history_of(clock, Memory::Garbage);
  if (has_levelled_off(uncollected)) return 0;
  const double noise = noise_of(uncollected);
  double rise = steady_rise(series_of(clock.samples, &Sample::live), kLeastTensorRise, noise);
  // A small leak hides in the total when batches differ in size.
  if (rise == 0 && noise > 0) rise = rise_by_site(clock, trace, false);
  // Samples are sparse late in a run. Where they found no garbage, every step's figure is as good.
  const Series live = history_of(clock, Memory::Tensors);
  if (rise == 0 && !has_garbage) rise = steady_rise(live, kLeastTensorRise, noise);
  if (rise == 0 && !has_garbage) rise = late_rise(live, kLeastTensorRise, noise);
  return rise;
}

double count_rise(const Clock& clock, double Sample::* count) {
  const Series series = series_of(clock.samples, count);
  return steady_rise(series, kLeastCountRise, noise_of(series));
}

}  // namespace

std::string_view name_of(Memory memory) {
  static constexpr std::array<std::string_view, 5> kNames{"tensors", "extensions", "garbage", "graph",
                                                          "heap"};
  return kNames.at(static_cast<size_t>(memory));
}

std::optional<Memory> Growth::leader() const {
  if (tensors > 0 || extensions > 0) return tensors >= extensions ? Memory::Tensors : Memory::Extensions;
  if (garbage > 0) return Memory::Garbage;
  if (nodes > 0 || hooks > 0) return Memory::Graph;
  return heap > 0 ? std::optional(Memory::Heap) : std::nullopt;
}

std::optional<Impact> Growth::impact() const {
  const std::optional<Memory> memory = leader();
  if (!memory) return std::nullopt;
  if (*memory == Memory::Garbage) return Impact::UntilGc;
  return *memory == Memory::Graph ? Impact::GraphOnly : Impact::Unbounded;
}

double Growth::bytes() const {
  if (tensors > 0 || extensions > 0) return tensors + extensions;
  return garbage > 0 ? garbage : heap;
}

Growth growth_of(const Clock& clock, const Trace& trace) {
  if (clock.samples.empty()) return {};
  Growth growth{.extensions = rise_by_site(clock, trace, true),
                .garbage = steady_rise(series_of(clock.samples, &Sample::collected), kLeastGarbageRise),
                .nodes = count_rise(clock, &Sample::nodes),
                .hooks = count_rise(clock, &Sample::hooks)};
  const bool has_garbage = slope(series_of(clock.samples, &Sample::collected)) > 0;
  growth.tensors = tensor_rise(clock, trace, has_garbage) +
                   unbroken_rise(series_of(clock.samples, &Sample::shared), kLeastTensorRise);
  // A full queue of tensors stops gaining nodes too, though the last sample may come too early to show it.
  const Series live = history_of(clock, Memory::Garbage);
  if (has_levelled_off(live) && steady_rise(series_of(clock.samples, &Sample::live), kLeastCountRise) > 0)
    growth.nodes = 0;
  const Series heap = history_of(clock, Memory::Heap);
  growth.heap = growth.nodes > 0 || growth.hooks > 0 ? slope(heap) : unbroken_rise(heap, kLeastHeapRise);
  return growth;
}

double site_rise(const Clock& clock, size_t site, double least) {
  return steady_rise(site_series(clock, site, &SiteUse::bytes), least);
}

Series history_of(const Clock& clock, Memory memory) {
  switch (memory) {
    case Memory::Tensors: return series_of(clock.steps, &Step::live);
    case Memory::Garbage:
      return series_of(clock.steps, [](const Step& step) { return step.live + step.collected; });
    case Memory::Graph:
      return series_of(clock.samples, [](const Sample& one) { return one.nodes + one.hooks; });
    default: return series_of(clock.samples, &Sample::other);
  }
}

double peak_of(const Clock& clock) { return highest(series_of(clock.steps, &Step::peak)); }

}  // namespace torchleak::runner
