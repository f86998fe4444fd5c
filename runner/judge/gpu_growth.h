// How a process's CUDA resources change along one clock, and what torch's allocator keeps beside them.
#pragma once

#include "runner/judge/trend.h"
#include "runner/trace/trace.h"

namespace torchleak::runner {

// One resource lost in a thousand steps is a leak, if it goes on.
inline constexpr double kLeastResourceRise = 1e-3;

// The sum over the sites that `counts` accepts.
Series gpu_series(const Clock& clock, double GpuUse::* part, const std::function<bool(size_t site)>& counts);
// The same over the sites that are judged: all but those of torch's own caches and handles.
Series judged_series(const Clock& clock, const Trace& trace, double GpuUse::* part);
// What torch's allocator has taken from the driver.
Series torch_series(const Clock& clock, const Trace& trace);
Series pending_series(const Clock& clock);
// What the driver has pinned or registered: memory of the host's.
Series pinned_series(const Clock& clock, const Trace& trace);
// The rest of the bytes that are judged.
Series device_series(const Clock& clock, const Trace& trace);
// Those that the driver gave to others than torch, and torch's own objects.
Series handle_series(const Clock& clock, const Trace& trace);
Series cache_reserve_series(const Clock& clock, const Trace& trace);
Series pool_reserve_series(const Clock& clock, const Trace& trace);

// The rise per step, unless it levels off or is given back now and then.
double lasting_rise(const Series& series, double least);
// That of pending frees, if the pools grow too. Otherwise the program has only not looked whether they are
// done.
double pending_rise(const Series& pending, const Clock& clock);

struct RisingSite {
  size_t site = 0;
  // Per step.
  GpuUse rise;
};

// Each site must rise by itself: libraries that set themselves up late, one after another, are no leak.
std::vector<RisingSite> rising_sites(const Clock& clock, const Trace& trace);

struct Level {
  // At the last sample.
  double amount = 0;
  // 0 unless it rises steadily.
  double per_step = 0;
};

enum class Rising : uint8_t { Nothing, Live, PendingFrees, Reserve };

// One GPU's part of `tensors` and `cache_reserve`, by torch's own figures.
struct DeviceUsage {
  Level tensors;
  Level cache_reserve;
};

// No byte is in two of the six.
struct GpuUsage {
  Level tensors;
  // What torch's allocator has taken from the device, and no tensor uses.
  Level cache_reserve;
  // What the program, its extensions and their libraries hold on the device, outside torch's allocator.
  Level direct;
  // The host's memory that they and torch have pinned or registered.
  Level pinned;
  Level pending_frees;
  // What the stream-ordered pools have taken from the device, and is neither live nor pending.
  Level pool_reserve;
  // Those that the driver gave to others than torch.
  Level handles;
  // torch.cuda's Event, Stream and CUDAGraph objects. Counting them takes no CUPTI.
  Level torch_handles;
  std::map<size_t, DeviceUsage> devices;

  Rising rising() const;
};

// `tensor_rise` is that of all tensors, on any device.
GpuUsage gpu_usage(const Clock& clock, const Trace& trace, double tensor_rise);

}  // namespace torchleak::runner
