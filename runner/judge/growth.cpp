#include "runner/judge/growth.h"

#include <algorithm>
#include <array>

#include "runner/judge/gpu_growth.h"
#include "runner/judge/host_growth.h"

namespace torchleak::runner {
namespace {

constexpr double kScalarPadding = 512 - 8;
// The largest object that Python keeps outside malloc's heap.
constexpr double kLargestSmallObject = 512;

template <typename Test>
Rise sum_of(const std::map<size_t, SiteRise>& rises, const Trace& trace, Test is_wanted) {
  Rise sum;
  double largest = 0;
  for (const auto& [site, rise] : rises) {
    if (site >= trace.sites.size() || !is_wanted(trace.sites[site])) continue;
    sum.per_step += rise.per_step;
    sum.height += rise.height;
    if (rise.per_step > largest) sum.onset = rise.onset;
    largest = std::max(largest, rise.per_step);
  }
  return sum;
}

// For a leak that is spread over many lines, or lies in blocks whose sizes vary.
Rise total_rise(const Clock& clock, double least) {
  const Series uncollected = history_of(clock, Memory::Garbage);
  if (has_levelled_off(uncollected)) return {};
  // Where sites are known, a few stairs from different lines are things that were set up late.
  const Demands demands{.per_step = least, .stairs = clock.has_sites_in_steps ? 4U : 2U};
  const double noise = noise_of(uncollected);
  const Series lows = series_of(clock.steps, &Step::low);
  Rise rise = lasting_rise_of(lows, demands);
  // Between samples the figures include garbage, so where there is some, the samples must agree.
  if (slope(series_of(clock.samples, &Sample::collected)) > 0) {
    const Series sampled = series_of(clock.samples, &Sample::live);
    rise = is_drained(sampled) && !rise ? Rise{} : lasting_rise_of(sampled, demands);
  }
  return rise.height > 2 * noise ? rise : Rise{};
}

Rise tensor_rise(const Clock& clock, const Trace& trace, const Growth& growth, double least) {
  const Rise by_site = sum_of(growth.sites, trace, std::mem_fn(&AllocationSite::is_tensor));
  const Rise total = total_rise(clock, least);
  return by_site.per_step >= std::max(least, total.per_step / 2) ? by_site : total;
}

// The queues of the workers hold a few batches more or less at any time.
Rise shared_rise(const Clock& clock) {
  constexpr double kTimesTheNoise = 4;
  Series series = series_of(clock.steps, &Step::shared);
  // Steps have the figure only after a sample has had one.
  series.erase(series.begin(), std::ranges::find_if(series, [](Point one) { return one.value > 0; }));
  const Rise rise = lasting_rise_of(series, {.per_step = kLeastTensorRise, .stairs = 3});
  if (rise && rise.height > kTimesTheNoise * noise_of(series) && rise.height > series.front().value)
    return rise;
  return {unbroken_rise(series_of(clock.samples, &Sample::shared), kLeastTensorRise)};
}

Rise count_rise(const Clock& clock, double Sample::* count) {
  const Series series = series_of(clock.samples, count);
  return is_drained(series)
             ? Rise{}
             : lasting_rise_of(series, {.per_step = kLeastCountRise, .stairs = 3, .points = 3});
}

double garbage_rise(const Clock& clock) {
  // Until the first collection, the garbage is still counted as live.
  const auto swept = std::ranges::find_if(clock.samples, &Sample::is_swept);
  Series collected = series_of(clock.samples, &Sample::collected);
  if (clock.samples.end() - swept >= 3)
    std::erase_if(collected, [&](Point one) { return one.step < swept->step; });
  return steady_rise(collected, kLeastGarbageRise);
}

void add_graph(const Clock& clock, const Trace& trace, Growth& growth) {
  const Rise nodes = count_rise(clock, &Sample::nodes);
  const Rise hooks = count_rise(clock, &Sample::hooks);
  growth.nodes = nodes.per_step;
  growth.hooks = hooks.per_step;
  // Graphs that are kept by kept tensors go when those do, which every step shows and samples can miss.
  const bool samples_gain_tensors = steady_rise(series_of(clock.samples, &Sample::live), kLeastCountRise) > 0;
  const bool is_quiet = noise_of(history_of(clock, Memory::Garbage)) == 0;
  if (samples_gain_tensors && is_quiet && !tensor_rise(clock, trace, growth, kLeastCountRise))
    growth.nodes = 0;
  if (growth.tensors == 0) growth.onset = growth.nodes > 0 ? nodes.onset : hooks.onset;
}

void add_extensions(const Clock& clock, const Trace& trace, Growth& growth) {
  const Rise own = sum_of(growth.sites, trace, [](const AllocationSite& site) {
    return !site.native.empty() && !site.is_in_torch;
  });
  if (own.per_step >= kLeastTensorRise) growth.extensions = own.per_step;
  // Graph nodes and tensors are torch's blocks too, and have rows of their own.
  const Rise in_torch = sum_of(growth.sites, trace, std::mem_fn(&AllocationSite::is_in_torch));
  if (!growth.leader() && in_torch.per_step >= kLeastTensorRise && is_past_drift(in_torch, clock))
    growth.extensions = in_torch.per_step;
}

void add_host(const Clock& clock, const Trace& trace, Growth& growth) {
  if (growth.nodes > 0 || growth.hooks > 0) {
    growth.heap = slope(history_of(clock, Memory::Heap));
    return;
  }
  const bool is_first = !growth.leader();
  const Rise buffers = sum_of(growth.sites, trace, std::mem_fn(&AllocationSite::is_buffer));
  const Rise both = heap_rise(clock);
  const Rise rest = rest_rise(clock);
  const auto slope_since = [&](const Rise& rise, double Sample::* part) {
    return slope(series_of(part_of(clock, rise.onset, clock.steps.back().step).samples, part));
  };
  if (both) {
    growth.objects = std::min(both.per_step, kBytesPerObject * slope_since(both, &Sample::objects));
    growth.heap = both.per_step - growth.objects;
  }
  // A probe that came late does not know the older buffers, which new ones may only replace. But the few
  // steps of an assertion are all that it will see.
  const bool is_lasting = trace.is_attached ? buffers.height >= 4 * kLeastKept &&
                                                  2 * slope_since(buffers, &Sample::other) > buffers.per_step
                                            : is_past_drift(buffers, clock);
  const bool has_buffers = buffers.per_step >= kLeastTensorRise && is_lasting;
  if (has_buffers && 2 * buffers.per_step > growth.heap) growth.heap = buffers.per_step;
  if (rest) {
    const bool is_objects = kLargestSmallObject * slope_since(rest, &Sample::objects) >= rest.per_step;
    (is_objects ? growth.objects : growth.rest) = std::max(rest.per_step, is_objects ? growth.objects : 0);
  }
  if (is_first) growth.onset = has_buffers ? buffers.onset : (both ? both : rest).onset;
}

Series above_lowest(Series series) {
  const double floor = lowest(series);
  for (Point& point : series) point.value -= floor;
  return series;
}

}  // namespace

std::string_view name_of(Memory memory) {
  static constexpr std::array<std::string_view, 11> kNames{
      "tensors",     "extensions",    "garbage",        "graph",   "heap",         "gpu-memory",
      "gpu-handles", "pending-frees", "python-objects", "private", "pinned-memory"};
  return kNames.at(static_cast<size_t>(memory));
}

std::optional<Memory> Growth::leader() const {
  if (gpu_memory > std::max(tensors, extensions))
    return 2 * pinned > gpu_memory ? Memory::Pinned : Memory::GpuMemory;
  if (tensors > 0 || extensions > 0) return tensors >= extensions ? Memory::Tensors : Memory::Extensions;
  if (pending_frees > 0) return Memory::PendingFrees;
  if (garbage > 0) return Memory::Garbage;
  if (gpu_handles > 0) return Memory::GpuHandles;
  if (nodes > 0 || hooks > 0) return Memory::Graph;
  if (rest > heap + objects) return Memory::Rest;
  if (objects > heap) return Memory::PythonObjects;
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
  return garbage > 0 ? garbage : heap + objects + rest;
}

Growth growth_of(const Clock& clock, const Trace& trace) {
  if (clock.steps.empty() || (clock.has_sites_in_steps ? clock.steps.size() : clock.samples.size()) < 3)
    return {};
  Growth growth{.garbage = garbage_rise(clock), .sites = rises_by_site(clock)};
  // On a GPU a logged scalar takes 512 bytes. It must count as little as on the host.
  const double padding = kScalarPadding * slope(series_of(clock.samples, &Sample::least_blocks));
  const Rise tensors = tensor_rise(clock, trace, growth, kLeastTensorRise + padding);
  const Rise shared = shared_rise(clock);
  growth.tensors = tensors.per_step + shared.per_step;
  growth.onset = (shared.per_step > tensors.per_step ? shared : tensors).onset;
  add_graph(clock, trace, growth);
  add_extensions(clock, trace, growth);
  add_host(clock, trace, growth);
  const GpuUsage gpu = gpu_usage(clock, trace, growth.tensors);
  growth.gpu_memory = gpu.direct.per_step + gpu.pinned.per_step;
  growth.pinned = gpu.pinned.per_step;
  growth.gpu_handles = gpu.handles.per_step + gpu.torch_handles.per_step;
  growth.pending_frees = gpu.pending_frees.per_step;
  return growth;
}

Series history_of(const Clock& clock, Memory memory) {
  switch (memory) {
    case Memory::Tensors:
      return series_of(clock.steps, [](const Step& step) { return step.live + step.shared; });
    case Memory::Garbage:
      return series_of(clock.steps, [](const Step& step) { return step.live + step.collected; });
    case Memory::Graph:
      return series_of(clock.samples, [](const Sample& one) { return one.nodes + one.hooks; });
    // The libraries' own share of these is large and says nothing.
    case Memory::PythonObjects: return above_lowest(heap_and_objects(clock));
    case Memory::Rest: return above_lowest(series_of(clock.samples, &Sample::rest));
    default: return above_lowest(series_of(clock.samples, &Sample::other));
  }
}

Series history_of(const Clock& clock, const Trace& trace, Memory memory) {
  switch (memory) {
    case Memory::GpuMemory: return device_series(clock, trace);
    case Memory::Pinned: return pinned_series(clock, trace);
    case Memory::GpuHandles: return handle_series(clock, trace);
    case Memory::PendingFrees: return pending_series(clock);
    default: return history_of(clock, memory);
  }
}

double peak_of(const Clock& clock) { return highest(series_of(clock.steps, &Step::peak)); }

}  // namespace torchleak::runner
