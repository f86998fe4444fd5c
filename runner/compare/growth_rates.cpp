#include "runner/compare/growth_rates.h"

#include <cmath>
#include <utility>

#include "runner/judge/host_growth.h"

namespace torchleak::runner {
namespace {

struct GrowthKind {
  Memory memory;
  std::string_view title;
  double (*rate)(const Growth&);
  // A smaller difference does not count: in all, and as a share of the lower rate.
  double least;
  double least_share;
};

// The judge divides the host's memory among its three rows by estimates, so they are compared as one.
constexpr std::array<GrowthKind, 9> kKindsOfGrowth{{
    {Memory::Tensors, "tensors", [](const Growth& one) { return one.tensors; }, kLeastTensorRise, 0.05},
    {Memory::Extensions, "memory from native code", [](const Growth& one) { return one.extensions; },
     kLeastTensorRise, 0.25},
    {Memory::GpuMemory, "CUDA memory outside torch",
     [](const Growth& one) { return one.gpu_memory - one.pinned; }, 1, 0.05},
    {Memory::Pinned, "pinned memory", [](const Growth& one) { return one.pinned; }, 1, 0.05},
    // How far the GPU lags, and when collections come, differs from run to run.
    {Memory::PendingFrees, "pending frees", [](const Growth& one) { return one.pending_frees; }, 1, 1},
    {Memory::Garbage, "garbage", [](const Growth& one) { return one.garbage; }, kLeastGarbageRise, 0.5},
    {Memory::GpuHandles, "CUDA handles", [](const Growth& one) { return one.gpu_handles; },
     kLeastResourceRise, 0.05},
    {Memory::Graph, "graph nodes and hooks", [](const Growth& one) { return one.nodes + one.hooks; },
     kLeastCountRise, 0.1},
    {Memory::Heap, "other host memory", [](const Growth& one) { return one.heap + one.objects + one.rest; },
     kLeastTensorRise, 0.5},
}};

Series while_growing(Series series, const Process& process) {
  const double first = std::max(process.growth.onset, process.stretch ? process.stretch->first : 0);
  const double last = process.stretch ? process.stretch->last : process.clock->step_count;
  std::erase_if(series, [&](Point one) { return one.step < first || one.step > last; });
  return series;
}

// Without the tensors that come and go beside them, where the trace tells them apart.
Series growing_tensors(const Process& process) {
  const Clock& clock = *process.clock;
  if (!clock.has_sites_in_steps || process.growth.sites.empty() || process.growth.garbage > 0)
    return series_of(clock.samples, [](const Sample& one) { return one.live + one.shared; });
  std::map<size_t, double> live;
  return series_of(clock.steps, [&](const Step& step) {
    double sum = 0;
    for (const auto& [site, rise] : process.growth.sites) {
      if (step.changes.contains(site)) live[site] = step.changes.at(site).bytes;
      sum += live[site];
    }
    return sum;
  });
}

Series host_memory(const Clock& clock) {
  return series_of(clock.samples,
                   [](const Sample& one) { return one.other + kBytesPerObject * one.objects + one.rest; });
}

Series course_of(const Process& process, Memory memory) {
  if (memory == Memory::Tensors) return while_growing(growing_tensors(process), process);
  if (memory == Memory::Heap) return while_growing(host_memory(*process.clock), process);
  return while_growing(history_of(*process.clock, *process.trace, memory), process);
}

// The width of the band around a straight line in which it lies, apart from what is given back.
double unevenness(Series series) {
  const double rate = slope(series);
  for (size_t index = series.size(); index-- > 1;)
    series[index - 1].value = std::min(series[index - 1].value, series[index].value);
  for (Point& point : series) point.value -= rate * point.step;
  return highest(series) - lowest(series);
}

// How far off its rate could be in another run, if what each step leaves is a matter of chance.
double uncertainty_of(const Process& process, const GrowthKind& kind) {
  if (kind.rate(process.growth) == 0) return 0;
  const Series series = course_of(process, kind.memory);
  return series.size() < 2 ? 0 : 2 * unevenness(series) / (series.back().step - series.front().step);
}

double typical_rate(const Series& series) {
  Series rates;
  for (size_t index = 1; index < series.size(); ++index)
    rates.push_back({0, slope({series[index - 1], series[index]})});
  return median(rates);
}

// A drift of the heap can pass the judge's limit in one run, and stay just under it in the next.
bool drifts_as_fast(const Process& level, const Process& growing, Memory memory, double rate) {
  if (level.excuses.size() > growing.excuses.size()) return false;
  if (memory != Memory::Heap && memory != Memory::Extensions) return false;
  const Series series = while_growing(host_memory(*level.clock), growing);
  return 2 * typical_rate(series) >= rate;
}

// Those that leave a block behind time and again.
std::vector<GrowingLine> leaking_lines(const Process& process, double least, size_t least_stairs) {
  std::map<std::pair<SourceLine, SourceLine>, double> rates;
  for (const auto& [number, rise] : process.growth.sites) {
    if (number >= process.trace->sites.size() || (rise.stairs > 1 && rise.stairs < least_stairs)) continue;
    const AllocationSite& site = process.trace->sites[number];
    if (site.is_tensor() && rise.gains_blocks)
      rates[{site.inner, caller_of(site, site.inner)}] += rise.per_step;
  }
  std::vector<GrowingLine> lines;
  for (const auto& [places, rate] : rates) {
    if (rate >= least) lines.push_back({places.first, places.second, rate});
  }
  return lines;
}

bool takes_cupti(Memory memory) {
  return memory == Memory::GpuMemory || memory == Memory::Pinned || memory == Memory::PendingFrees ||
         memory == Memory::GpuHandles;
}

Change change_in(const GrowthKind& kind, const Process& before, const Process& after) {
  const double earlier = kind.rate(before.growth);
  const double later = kind.rate(after.growth);
  const Process& slower = earlier < later ? before : after;
  const Process& faster = earlier < later ? after : before;
  const auto [low, high] = std::minmax(earlier, later);
  const Change direction = earlier < later ? Change::Worse : Change::Better;
  if (takes_cupti(kind.memory) && low == 0 && !slower.gpu_doubt.empty()) return Change::Inconclusive;
  if (kind.memory == Memory::Heap && (faster.growth.nodes > 0 || faster.growth.hooks > 0)) {
    // The judge then counts any rise of the heap, as the cost of the nodes.
    constexpr double kBytesPerNode = 4096;
    const double cost = kBytesPerNode * (faster.growth.nodes + faster.growth.hooks);
    if (high - low < std::max(kLeastHeapRise, cost)) return Change::Same;
  }
  if (low == 0) {
    if (!drifts_as_fast(slower, faster, kind.memory, high)) return direction;
    return slower.status == Status::Growth ? Change::Same : Change::Inconclusive;
  }
  if (kind.memory == Memory::Tensors && extra_leak(after, before)) return Change::Worse;
  if (kind.memory == Memory::Tensors && extra_leak(before, after) && later < earlier) return Change::Better;
  if (high - low < std::max(kind.least, kind.least_share * low)) return Change::Same;
  if (high - low >= uncertainty_of(before, kind) + uncertainty_of(after, kind)) return direction;
  return later >= 1.5 * earlier ? Change::Inconclusive : Change::Same;
}

}  // namespace

std::vector<Figure> compare_rates(const Process& before, const Process& after) {
  std::vector<Figure> figures;
  for (const GrowthKind& kind : kKindsOfGrowth) {
    const double earlier = kind.rate(before.growth);
    const double later = kind.rate(after.growth);
    if (earlier <= 0 && later <= 0) continue;
    figures.push_back({kind.memory == Memory::Heap ? "host" : name_of(kind.memory), kind.title, earlier,
                       later, change_in(kind, before, after),
                       kind.memory != Memory::Graph && kind.memory != Memory::GpuHandles});
  }
  return figures;
}

// Lines are matched by their rates, since an edit moves them.
std::optional<GrowingLine> extra_leak(const Process& one, const Process& other) {
  constexpr size_t kRegularStairs = 8;
  std::vector<GrowingLine> certain = leaking_lines(one, kLeastTensorRise, kRegularStairs);
  const std::vector<GrowingLine> possible = leaking_lines(other, kLeastTensorRise / 2, 0);
  if (possible.empty() || certain.size() <= possible.size() || one.growth.tensors == 0 ||
      other.growth.tensors == 0)
    return std::nullopt;
  for (const GrowingLine& old : possible) {
    certain.erase(std::ranges::min_element(certain, {}, [&](const GrowingLine& line) {
      return std::abs(std::log(line.bytes_per_step / old.bytes_per_step));
    }));
  }
  GrowingLine extra = std::ranges::max(certain, {}, &GrowingLine::bytes_per_step);
  // An edit may only have spread the old leak over two lines, or added a deque that is filling.
  const GrowthKind& tensors = kKindsOfGrowth.front();
  const bool is_small = 10 * extra.bytes_per_step < one.growth.tensors && one.excuses.empty();
  const double blur = is_small ? uncertainty_of(one, tensors) + uncertainty_of(other, tensors) : 0;
  if (2 * (one.growth.tensors - other.growth.tensors + blur) < extra.bytes_per_step) return std::nullopt;
  return extra;
}

Process with_garbage_apart(Process process) {
  Growth& growth = process.growth;
  if (!process.stretch || growth.tensors == 0) return process;
  if (2 * slope(series_of(process.clock->steps, &Step::collected)) < growth.tensors) return process;
  growth.garbage = std::exchange(growth.tensors, 0);
  process.stretch.reset();
  return process;
}

double unevenness_of(const Process& process) {
  return process.growth.tensors > 0 ? unevenness(course_of(process, Memory::Tensors)) : 0;
}

}  // namespace torchleak::runner
