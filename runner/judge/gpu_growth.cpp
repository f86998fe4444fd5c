#include "runner/judge/gpu_growth.h"

#include <algorithm>
#include <utility>

#include "runner/judge/gpu_doubts.h"
#include "runner/judge/growth.h"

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

Series handle_series(const Clock& clock, const Trace& trace) {
  return gpu_series(clock, &GpuUse::count, [&](size_t site) {
    return is_judged(trace.gpu.sites[site]) && !trace.gpu.sites[site].is_memory();
  });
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
  if (tensors.per_step > 0 || direct.per_step > 0 || handles.per_step > 0) return Rising::Live;
  if (pending_frees.per_step > 0) return Rising::PendingFrees;
  return cache_reserve.per_step > 0 || pool_reserve.per_step > 0 ? Rising::Reserve : Rising::Nothing;
}

GpuUsage gpu_usage(const Clock& clock, const Trace& trace, double tensor_rise) {
  GpuUsage usage{.tensors = tensor_level(clock, tensor_rise),
                 .cache_reserve = reserve_level(cache_reserve_series(clock, trace))};
  if (!gpu_problem(trace).empty()) return usage;
  usage.direct.amount = last_of(judged_series(clock, trace, &GpuUse::bytes));
  usage.handles.amount = last_of(handle_series(clock, trace));
  usage.pending_frees.amount = std::min(last_of(pending_series(clock)), last_of(pool_slack(clock, trace)));
  usage.pool_reserve = reserve_level(pool_reserve_series(clock, trace));
  for (const auto& [site, rise] : rising_sites(clock, trace)) {
    usage.direct.per_step += rise.bytes;
    usage.handles.per_step += trace.gpu.sites[site].is_memory() ? 0 : rise.count;
    usage.pending_frees.per_step += rise.pending;
  }
  return usage;
}

}  // namespace torchleak::runner
