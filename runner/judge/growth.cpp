#include "runner/judge/growth.h"

#include <algorithm>
#include <array>

#include "runner/judge/gpu_growth.h"

namespace torchleak::runner {
namespace {

// Even a block of a few bytes that is lost in every step is a leak.
constexpr double kLeastBlockRise = 1;
constexpr double kScalarPadding = 512 - 8;
constexpr double kHeapDrift = 1 << 20;
constexpr double kCertainHeapRise = 32 << 20;

Series site_series(const Clock& clock, size_t site, double SiteUse::* part) {
  return series_of(clock.samples, [&](const Sample& sample) {
    const auto found = sample.sites.find(site);
    return found == sample.sites.end() ? 0 : found->second.*part;
  });
}

// The sum over the sites whose number of blocks rises too.
double rise_by_site(const Clock& clock, const Trace& trace, bool is_native, double least) {
  double total = 0;
  for (const auto& [site, use] : clock.samples.back().sites) {
    if (site >= trace.sites.size() || trace.sites[site].native.empty() == is_native) continue;
    const Series blocks = site_series(clock, site, &SiteUse::blocks);
    if (unbroken_rise(blocks, kLeastCountRise) > 0 && !is_drained(blocks))
      total += site_rise(clock, site, kLeastBlockRise);
  }
  return total >= std::max(least, kLeastTensorRise) ? total : 0;
}

double tensor_rise(const Clock& clock, const Trace& trace, double least) {
  const Series uncollected = history_of(clock, Memory::Garbage);
  if (has_levelled_off(uncollected)) return 0;
  const double noise = noise_of(uncollected);
  const Series lows = series_of(clock.steps, &Step::low);
  double rise = steady_rise(lows, least, noise);
  // Between samples the figures include garbage, so where there is some, the samples must agree.
  if (slope(series_of(clock.samples, &Sample::collected)) > 0) {
    const Series sampled = series_of(clock.samples, &Sample::live);
    rise = is_drained(sampled) && rise == 0 ? 0 : steady_rise(sampled, least, noise);
  } else if (rise == 0) {
    rise = late_rise(lows, least, noise);
  }
  // A small leak hides in the total when batches differ in size.
  return rise == 0 && noise > 0 ? rise_by_site(clock, trace, false, least) : rise;
}

double count_rise(const Clock& clock, double Sample::* count) {
  const Series series = series_of(clock.samples, count);
  return is_drained(series) ? 0 : steady_rise(series, kLeastCountRise, noise_of(series));
}

// Over a long run, a slower rise is past doubt too.
double least_heap_rise(const Clock& clock) {
  return std::clamp(kCertainHeapRise / std::max(1.0, clock.step_count), kLeastTensorRise, kLeastHeapRise);
}

}  // namespace

std::string_view name_of(Memory memory) {
  static constexpr std::array<std::string_view, 8> kNames{
      "tensors", "extensions", "garbage", "graph", "heap", "gpu-memory", "gpu-handles", "pending-frees"};
  return kNames.at(static_cast<size_t>(memory));
}

std::optional<Memory> Growth::leader() const {
  if (gpu_memory > std::max(tensors, extensions)) return Memory::GpuMemory;
  if (tensors > 0 || extensions > 0) return tensors >= extensions ? Memory::Tensors : Memory::Extensions;
  if (pending_frees > 0) return Memory::PendingFrees;
  if (garbage > 0) return Memory::Garbage;
  if (gpu_handles > 0) return Memory::GpuHandles;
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
  if (const double live = tensors + extensions + gpu_memory; live > 0) return live;
  if (pending_frees > 0) return pending_frees;
  return garbage > 0 ? garbage : heap;
}

Growth growth_of(const Clock& clock, const Trace& trace) {
  if (clock.samples.size() < 3) return {};
  Growth growth{.extensions = rise_by_site(clock, trace, true, kLeastTensorRise),
                .garbage = steady_rise(series_of(clock.samples, &Sample::collected), kLeastGarbageRise),
                .nodes = count_rise(clock, &Sample::nodes),
                .hooks = count_rise(clock, &Sample::hooks)};
  // On a GPU a logged scalar takes 512 bytes. It must count as little as on the host.
  const double padding = kScalarPadding * slope(series_of(clock.samples, &Sample::least_blocks));
  growth.tensors = tensor_rise(clock, trace, kLeastTensorRise + padding) +
                   unbroken_rise(series_of(clock.samples, &Sample::shared), kLeastTensorRise);
  // Graphs that are kept by kept tensors go when those do, which every step shows and samples can miss.
  const bool samples_gain_tensors = steady_rise(series_of(clock.samples, &Sample::live), kLeastCountRise) > 0;
  const bool is_quiet = noise_of(history_of(clock, Memory::Garbage)) == 0;
  if (samples_gain_tensors && is_quiet && tensor_rise(clock, trace, kLeastCountRise) == 0) growth.nodes = 0;
  const Series heap = history_of(clock, Memory::Heap);
  if (growth.nodes > 0 || growth.hooks > 0) {
    growth.heap = slope(heap);
  } else if (!is_drained(heap, kHeapDrift)) {
    growth.heap = unbroken_rise(heap, least_heap_rise(clock));
  }
  const GpuUsage gpu = gpu_usage(clock, trace, growth.tensors);
  growth.gpu_memory = gpu.direct.per_step;
  growth.gpu_handles = gpu.handles.per_step;
  growth.pending_frees = gpu.pending_frees.per_step;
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
    default: break;
  }
  // The libraries' own share is large and says nothing.
  Series heap = series_of(clock.samples, &Sample::other);
  const double floor = lowest(heap);
  for (Point& point : heap) point.value -= floor;
  return heap;
}

Series history_of(const Clock& clock, const Trace& trace, Memory memory) {
  switch (memory) {
    case Memory::GpuMemory: return judged_series(clock, trace, &GpuUse::bytes);
    case Memory::GpuHandles: return handle_series(clock, trace);
    case Memory::PendingFrees: return pending_series(clock);
    default: return history_of(clock, memory);
  }
}

double peak_of(const Clock& clock) { return highest(series_of(clock.steps, &Step::peak)); }

}  // namespace torchleak::runner
