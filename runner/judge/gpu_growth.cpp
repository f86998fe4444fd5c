#include "runner/judge/gpu_growth.h"

#include <algorithm>
#include <utility>

#include "runner/judge/gpu_doubts.h"
#include "runner/judge/growth.h"
#include "runner/judge/rise.h"

namespace torchleak::runner {
namespace {

bool is_judged(const GpuSite& site) { return !site.is_torch || site.kind == "pinned"; }

double last_of(const Series& series) { return series.empty() ? 0 : series.back().value; }

Series pool_series(const Clock& clock) {
  Series series;
  for (const GpuSample& sample : clock.gpu_samples) {
    if (sample.pools) series.push_back({sample.step, *sample.pools});
  }
  return series;
}

// At the steps that both have, and never below 0.
Series difference(const Series& whole, const Series& part) {
  Series rest;
  for (const auto& [step, value] : whole) {
    const auto same = std::ranges::lower_bound(part, step, {}, &Point::step);
    if (same != part.end() && same->step == step) rest.push_back({step, std::max(0.0, value - same->value)});
  }
  return rest;
}

GpuUse rise_of(const Clock& clock, size_t number, const GpuSite& site) {
  const auto series = [&](double GpuUse::* part) {
    return gpu_series(clock, part, [&](size_t one) { return one == number; });
  };
  const Series bytes = series(&GpuUse::bytes);
  const Series count = series(&GpuUse::count);
  GpuUse rise{.count = lasting_rise(count, kLeastResourceRise),
              .pending = pending_rise(series(&GpuUse::pending), clock)};
  // torch keeps pinned blocks for reuse, so only a new one in nearly every step means anything.
  if (site.is_torch && unbroken_rise(count, kLeastCountRise) == 0) rise.count = 0;
  if (rise.count > 0) {
    const double steady = steady_rise(bytes, kLeastResourceRise);
    rise.bytes = steady > 0 ? steady : slope(bytes);
  } else if (!site.is_torch && !is_drained(bytes)) {
    // A workspace that follows the largest input so far grows only now and then.
    rise.bytes = unbroken_rise(bytes, kLeastTensorRise);
  }
  return rise;
}

Level reserve_level(const Series& unused) {
  return {last_of(unused), lasting_rise(unused, kLeastTensorRise)};
}

// What the pools hold besides live blocks.
Series pool_slack(const Clock& clock, const Trace& trace) {
  const auto is_ordered = [&](size_t site) { return trace.gpu.sites[site].kind == "stream-ordered"; };
  return difference(pool_series(clock), gpu_series(clock, &GpuUse::bytes, is_ordered));
}

Level tensor_level(const Clock& clock, double tensor_rise) {
  const Series device = series_of(clock.samples, &Sample::device);
  const double all = slope(series_of(clock.samples, &Sample::live));
  return {last_of(device), all > 0 ? tensor_rise * std::min(1.0, slope(device) / all) : 0};
}

Series driver_handle_series(const Clock& clock, const Trace& trace) {
  return gpu_series(clock, &GpuUse::count, [&](size_t site) {
    return is_judged(trace.gpu.sites[site]) && !trace.gpu.sites[site].is_memory();
  });
}

// torch keeps the driver's handles for reuse, so it is its own objects that show a leak of them.
Level torch_handle_level(const Clock& clock, const Trace& trace) {
  if (!trace.uses_device) return {};
  const Series objects = series_of(clock.samples, &Sample::handles);
  const Demands demands{.per_step = kLeastResourceRise, .stairs = 3, .points = 3};
  return {last_of(objects), is_drained(objects) ? 0 : lasting_rise_of(objects, demands).per_step};
}

Series figures_of(const Clock& clock, size_t device, double DeviceFigures::* part) {
  return series_of(clock.samples, [&](const Sample& sample) {
    const bool is_used = sample.allocator && sample.allocator->devices.contains(device);
    return is_used ? sample.allocator->devices.at(device).*part : 0;
  });
}

// The rise of all the GPUs' tensors is shared out by what each has gained.
std::map<size_t, DeviceUsage> usage_by_device(const Clock& clock, double tensor_rise) {
  if (clock.samples.empty()) return {};
  const std::optional<AllocatorFigures>& last = clock.samples.back().allocator;
  if (!last) return {};
  double gained = 0;
  for (const auto& [device, figures] : last->devices)
    gained += slope(figures_of(clock, device, &DeviceFigures::allocated));
  std::map<size_t, DeviceUsage> devices;
  for (const auto& [device, figures] : last->devices) {
    const Series allocated = figures_of(clock, device, &DeviceFigures::allocated);
    devices[device].tensors = {figures.allocated, gained > 0 ? tensor_rise * slope(allocated) / gained : 0};
    // Another backend's reserve is that of a stream-ordered pool.
    if (last->backend == "native")
      devices[device].cache_reserve =
          reserve_level(difference(figures_of(clock, device, &DeviceFigures::reserved), allocated));
  }
  return devices;
}

}  // namespace

Series gpu_series(const Clock& clock, double GpuUse::* part, const std::function<bool(size_t)>& counts) {
  std::map<size_t, double> latest;
  double total = 0;
  Series series;
  for (const GpuSample& sample : clock.gpu_samples) {
    for (const auto& [site, use] : sample.changes) {
      if (counts(site)) total += use.*part - std::exchange(latest[site], use.*part);
    }
    series.push_back({sample.step, total});
  }
  return series;
}

Series judged_series(const Clock& clock, const Trace& trace, double GpuUse::* part) {
  return gpu_series(clock, part, [&](size_t site) { return is_judged(trace.gpu.sites[site]); });
}

Series torch_series(const Clock& clock, const Trace& trace) {
  return gpu_series(clock, &GpuUse::bytes, [&](size_t site) { return !is_judged(trace.gpu.sites[site]); });
}

Series pending_series(const Clock& clock) {
  return gpu_series(clock, &GpuUse::pending, [](size_t) { return true; });
}

Series pinned_series(const Clock& clock, const Trace& trace) {
  return gpu_series(clock, &GpuUse::bytes, [&](size_t site) {
    return is_judged(trace.gpu.sites[site]) && trace.gpu.sites[site].is_on_host();
  });
}

Series device_series(const Clock& clock, const Trace& trace) {
  return difference(judged_series(clock, trace, &GpuUse::bytes), pinned_series(clock, trace));
}

Series handle_series(const Clock& clock, const Trace& trace) {
  const Series drivers = gpu_problem(trace).empty() ? driver_handle_series(clock, trace) : Series{};
  Series all = series_of(clock.samples, &Sample::handles);
  for (auto& [step, count] : all) {
    const auto same = std::ranges::lower_bound(drivers, step, {}, &Point::step);
    if (same != drivers.end() && same->step == step) count += same->value;
  }
  return all;
}

Series cache_reserve_series(const Clock& clock, const Trace& trace) {
  if (trace.is_from_cupti)
    return difference(torch_series(clock, trace), series_of(clock.samples, &Sample::device));
  return series_of(clock.samples, [](const Sample& sample) {
    const auto& figures = sample.allocator;
    return figures && figures->backend == "native" ? std::max(0.0, figures->reserved - figures->allocated)
                                                   : 0;
  });
}

Series pool_reserve_series(const Clock& clock, const Trace& trace) {
  return difference(pool_slack(clock, trace), pending_series(clock));
}

double lasting_rise(const Series& series, double least) {
  return is_drained(series) || has_levelled_off(series) ? 0 : steady_rise(series, least, noise_of(series));
}

double pending_rise(const Series& pending, const Clock& clock) {
  return slope(pool_series(clock)) > 0 ? lasting_rise(pending, 1) : 0;
}

std::vector<RisingSite> rising_sites(const Clock& clock, const Trace& trace) {
  if (!gpu_problem(trace).empty()) return {};
  std::map<size_t, int> rises;
  std::map<size_t, GpuUse> latest;
  for (const GpuSample& sample : clock.gpu_samples) {
    for (const auto& [site, use] : sample.changes) {
      const GpuUse before = std::exchange(latest[site], use);
      rises[site] +=
          use.bytes > before.bytes || use.count > before.count || use.pending > before.pending ? 1 : 0;
    }
  }
  std::vector<RisingSite> rising;
  for (const auto& [number, times] : rises) {
    // A trend rises at least twice. That spares most of the sites.
    if (times < 2) continue;
    const GpuSite& site = trace.gpu.sites[number];
    GpuUse rise = rise_of(clock, number, site);
    if (!is_judged(site)) rise = {.pending = rise.pending};
    if (rise.bytes > 0 || rise.count > 0 || rise.pending > 0) rising.push_back({number, rise});
  }
  return rising;
}

Rising GpuUsage::rising() const {
  const auto live = {tensors, direct, pinned, handles, torch_handles};
  if (std::ranges::any_of(live, [](const Level& level) { return level.per_step > 0; })) return Rising::Live;
  if (pending_frees.per_step > 0) return Rising::PendingFrees;
  return cache_reserve.per_step > 0 || pool_reserve.per_step > 0 ? Rising::Reserve : Rising::Nothing;
}

GpuUsage gpu_usage(const Clock& clock, const Trace& trace, double tensor_rise) {
  GpuUsage usage{.tensors = tensor_level(clock, tensor_rise),
                 .cache_reserve = reserve_level(cache_reserve_series(clock, trace)),
                 .torch_handles = torch_handle_level(clock, trace)};
  usage.devices = usage_by_device(clock, usage.tensors.per_step);
  if (!gpu_problem(trace).empty()) return usage;
  usage.direct.amount = last_of(device_series(clock, trace));
  usage.pinned.amount = last_of(pinned_series(clock, trace));
  usage.handles.amount = last_of(driver_handle_series(clock, trace));
  usage.pending_frees.amount = std::min(last_of(pending_series(clock)), last_of(pool_slack(clock, trace)));
  usage.pool_reserve = reserve_level(pool_reserve_series(clock, trace));
  for (const auto& [site, rise] : rising_sites(clock, trace)) {
    (trace.gpu.sites[site].is_on_host() ? usage.pinned : usage.direct).per_step += rise.bytes;
    usage.handles.per_step += trace.gpu.sites[site].is_memory() ? 0 : rise.count;
    usage.pending_frees.per_step += rise.pending;
  }
  return usage;
}

}  // namespace torchleak::runner
