#include "runner/judge/observation.h"

#include <fmt/core.h>

#include <algorithm>

#include "runner/judge/clocks.h"
#include "runner/judge/host_growth.h"
#include "runner/judge/phrases.h"

namespace torchleak::runner {
namespace {

// Results such as predictions and labels.
constexpr double kSmallResult = 16 << 10;

// The rows that one kind of memory leads.
std::vector<double*> rows_of(Growth& growth, Memory memory) {
  switch (memory) {
    case Memory::Tensors:
    case Memory::Pinned:
    case Memory::GpuMemory: return {&growth.tensors, &growth.gpu_memory, &growth.pinned};
    case Memory::Extensions: return {&growth.extensions};
    case Memory::Graph: return {&growth.nodes, &growth.hooks, &growth.heap};
    case Memory::GpuHandles: return {&growth.gpu_handles};
    default: return {&growth.heap, &growth.objects, &growth.rest};
  }
}

void scale(Growth& growth, Memory memory, double factor) {
  for (double* row : rows_of(growth, memory)) *row *= factor;
}

// Takes out what a deque with a `maxlen` gains while it fills. Says whether nothing else of this kind grows.
bool discount_queues(Observation& seen, Memory memory) {
  std::vector<GrowingHolder>& holders = seen.causes.holders;
  const auto queue = std::ranges::find_if(holders, [](const GrowingHolder& one) { return one.limit > 0; });
  if (queue == holders.end()) return false;
  double queued = 0;
  double elsewhere = 0;
  for (const GrowingHolder& holder : holders) (holder.limit > 0 ? queued : elsewhere) += holder.share;
  if (seen.excuses.empty()) {
    seen.excuses.push_back(
        fmt::format("{} is a deque that is still filling: it has {} of at most {} entries.",
                    queue->chain.text.substr(0, queue->chain.text.find("[*]")), queue->queued, queue->limit));
  }
  std::erase_if(holders, [](const GrowingHolder& one) { return one.limit > 0; });
  // The bytes of Python's objects are only estimated.
  const bool is_exact = memory == Memory::Tensors || memory == Memory::Graph;
  const double unexplained = 1 - queued - elsewhere;
  const double left = elsewhere + (unexplained > (is_exact ? 0.1 : 0.5) ? unexplained : 0);
  const bool is_negligible = memory == Memory::Tensors && left * seen.growth.tensors < kLeastTensorRise;
  scale(seen.growth, memory, is_negligible ? 0 : left);
  return is_negligible || left == 0;
}

// One line's tensors take the place of another's in a buffer of fixed size.
bool is_replacement(const Observation& seen, const Clock& clock) {
  const Series live =
      series_of(part_of(clock, seen.growth.onset, clock.steps.back().step).steps, &Step::live);
  const bool is_level =
      highest(live) - lowest(live) < seen.growth.tensors * (clock.steps.back().step - seen.growth.onset) / 4;
  const bool is_shared = slope(series_of(clock.samples, &Sample::shared)) > 0;
  return is_level && !is_shared && seen.causes.were_holders_compared && seen.causes.holders.empty();
}

// After the last step, a new line made one block of them all, as `torch.cat` does.
bool is_gathered(const Growth& growth, const Clock& clock, const Trace& trace) {
  std::set<size_t> used;
  for (const Step& step : clock.steps) {
    for (const auto& [site, use] : step.changes) used.insert(site);
  }
  double gathered = 0;
  for (const auto& [site, at_exit] : trace.sites_at_exit) {
    const bool is_later = !used.empty() && site > *used.rbegin();
    const auto matches = [&](const auto& entry) {
      const double whole = entry.second.per_step * clock.step_count;
      return std::abs(at_exit.largest_block - whole) <= 0.1 * whole;
    };
    const double whole = growth.tensors * clock.step_count;
    if (is_later && (std::ranges::any_of(growth.sites, matches) ||
                     std::abs(at_exit.largest_block - whole) <= 0.1 * whole))
      gathered += at_exit.largest_block;
  }
  return gathered >= 0.5 * growth.tensors * clock.step_count;
}

// Its tensors get longer with each pass and go afterwards, like the tokens and the cache of one `generate`.
bool is_one_sequence(const Growth& growth, const Clock& clock, const Trace& trace) {
  double kept = 0;
  for (const auto& [site, rise] : growth.sites) {
    if (!trace.sites_at_exit.contains(site)) return false;
    if (rise.gains_blocks || 2 * trace.sites_at_exit.at(site).bytes > rise.height) kept += rise.per_step;
  }
  return is_loop(clock) && !trace.was_stopped && !growth.sites.empty() && kept < kLeastTensorRise &&
         !is_large(growth.tensors * clock.step_count, clock.steps.front().live);
}

std::string excuse_for_tensors(const Observation& seen, const Clock& clock, const Trace& trace) {
  const Growth& growth = seen.growth;
  const std::string rate = bytes_text(growth.tensors);
  if (!clock.has_sites_in_steps || growth.nodes > 0 || seen.stretch) return "";
  if (is_replacement(seen, clock))
    return "Tensors from one line replace those from another, and no variable or container grows.";
  if (growth.tensors < kSmallResult && is_gathered(growth, clock, trace))
    return fmt::format("Results of {} a step were collected, and then joined into one tensor.", rate);
  if (is_one_sequence(growth, clock, trace))
    return fmt::format(
        "Tensors grew by {} a step and were freed afterwards, as when a sequence is generated.", rate);
  return "";
}

}  // namespace

Observation observe(const Clock& clock, const Trace& trace, const std::optional<Stretch>& stretch) {
  const Clock part = stretch ? part_of(clock, stretch->first, stretch->last) : Clock{};
  const Clock& judged = stretch ? part : clock;
  Observation seen{&clock, stretch, growth_of(judged, trace)};
  // A short stretch has too few samples for a trend.
  if (const double nodes = slope(series_of(judged.samples, &Sample::nodes));
      stretch && seen.growth.tensors > 0 && seen.growth.nodes == 0 && nodes >= kLeastCountRise)
    seen.growth.nodes = nodes;
  while (const std::optional<Memory> memory = seen.growth.leader()) {
    seen.causes = causes_of(seen.growth, judged, trace);
    if (discount_queues(seen, *memory)) continue;
    const std::string excuse = memory == Memory::Tensors ? excuse_for_tensors(seen, judged, trace) : "";
    if (excuse.empty()) break;
    seen.excuses.push_back(excuse);
    seen.growth.tensors = 0;
  }
  if (!seen.growth.leader()) seen.causes = {};
  seen.causes.holders.resize(std::min(seen.causes.holders.size(), kMaxCauses));
  return seen;
}

}  // namespace torchleak::runner
