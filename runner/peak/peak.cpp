#include "runner/peak/peak.h"

#include <algorithm>
#include <span>

namespace torchleak::runner {
namespace {

constexpr double kLeastOnDevice = 1 << 20;
constexpr size_t kLeastZoom = 3;
constexpr size_t kLeastMomentsAround = 16;

double highest(const Timeline& timeline) { return timeline.live.empty() ? 0 : timeline.live[timeline.peak]; }

// A job that uses a GPU is short of that, unless it is seen to be short on the host.
bool is_about_device(const Trace& trace, const Timeline& host, const Timeline& device) {
  if (trace.failure && highest(trace.failure->is_on_device ? device : host) > 0)
    return trace.failure->is_on_device;
  return highest(device) > std::min(highest(host), kLeastOnDevice);
}

// Its step, and half as much on either side.
Moments around_peak(const Timeline& timeline, const Clock* clock) {
  Moments step{0, timeline.times.size()};
  for (const Step& ended : clock == nullptr ? std::span<const Step>() : clock->steps) {
    const size_t moment = timeline.moment_after(ended.time);
    if (moment <= timeline.peak) step.first = std::max(step.first, moment);
    if (moment > timeline.peak) step.end = std::min(step.end, moment);
  }
  const size_t margin = std::max(kLeastMomentsAround, step.count() / 2);
  return {step.first - std::min(step.first, margin), std::min(step.end + margin, timeline.times.size())};
}

// Set-up is told from the first step by not coming again.
double step_at(const Lifetime& life, const Timeline& timeline, const Clock* clock) {
  if (clock == nullptr) return 0;
  const double ended = steps_by(*clock, life.birth - 1);
  const bool is_in_a_step =
      ended > 0 || std::ranges::any_of(timeline.blocks, [&](const Block& other) {
        return other.life->origin == life.origin && steps_by(*clock, other.life->birth - 1) > 0;
      });
  return is_in_a_step && ended < clock->step_count ? ended + 1 : 0;
}

}  // namespace

std::optional<Peak> explain_peak(const Trace& trace, const Clock* clock) {
  if (!trace.journal) return std::nullopt;
  const Timeline host(trace, *trace.journal, false);
  const Timeline device(trace, *trace.journal, true);
  const bool is_on_device = is_about_device(trace, host, device);
  const Timeline& timeline = is_on_device ? device : host;
  if (timeline.times.empty()) return std::nullopt;
  const Lifetime& last = *timeline.born_at(timeline.times[timeline.peak])->life;
  Peak peak{.is_on_device = is_on_device,
            .bytes = highest(timeline),
            .reached_at = line_of(last.site, 0, trace),
            .step = step_at(last, timeline, clock),
            .why_no_uses = trace.journal->why_no_uses};
  for (const Block& block : timeline.blocks) {
    if (!block.moments.has(timeline.peak)) continue;
    peak.kinds.at(static_cast<size_t>(block.kind_at(timeline.peak))) += block.life->size;
    peak.lines.push_back(line_of(block.life->site, block.life->size, trace));
  }
  peak.lines = merged(peak.lines);
  const std::vector<Waste> waste = peak.why_no_uses.empty() ? find_waste(timeline) : std::vector<Waste>();
  for (const Waste& one : waste) peak.needed_until[one.block->life->birth] = one.needed_until;
  peak.unused = group_waste(waste, timeline);
  const Bands bands(timeline, waste, peak.unused);
  peak.holders = bands.holders_at_peak();
  peak.chart = bands.chart({0, timeline.times.size()}, clock);
  if (const Moments near = around_peak(timeline, clock); kLeastZoom * near.count() <= timeline.times.size())
    peak.close_up = bands.chart(near, clock);
  return peak;
}

}  // namespace torchleak::runner
