#include "runner/judge/early_growth.h"

#include "runner/judge/clocks.h"
#include "runner/judge/holder_identity.h"
#include "runner/judge/rise.h"

namespace torchleak::runner {
namespace {

constexpr double kLeastGrowingSteps = 16;
constexpr size_t kLeastRises = 4;
// Few programs keep graphs or leave garbage on purpose, but many fill a buffer or gather results.
constexpr double kLeastAccident = 16 * kMebibyte;
constexpr double kLeastStore = 256 * kMebibyte;
constexpr double kAlwaysEnough = 2048 * kMebibyte;
constexpr double kLeastGraphParts = 10'000;
constexpr double kLeastHandles = 1000;
// A loop that runs before any training may be loading data.
constexpr double kTimesBeforeTraining = 4;
constexpr size_t kMaxWarningsPerProcess = 4;

// The part of the judged clock in which it grows.
Clock growing_part(const Process& process) {
  const double first = std::max(process.growth.onset, process.stretch ? process.stretch->first : 1);
  return part_of(*process.clock, first, process.stretch ? process.stretch->last : process.clock->step_count);
}

// A few stairs are things that were set up late.
bool rises_time_and_again(const Series& series) {
  const double least = (highest(series) - lowest(series)) / 100 / static_cast<double>(series.size());
  size_t rises = 0;
  for (size_t index = 1; index < series.size(); ++index)
    rises += series[index].value - series[index - 1].value > least ? 1 : 0;
  return rises >= kLeastRises;
}

bool has_trained(const Trace& trace) {
  return std::ranges::any_of(trace.clocks,
                             [](const Clock& one) { return !is_loop(one) && has_enough_steps(one); });
}

// As in loading data, or copying weights.
bool keeps_most(const Clock& part, double height) {
  return 2 * height > part.steps.back().allocated - part.steps.front().allocated;
}

}  // namespace

bool is_certain_early(const Process& so_far) {
  const Growth& growth = so_far.growth;
  const std::optional<Memory> memory = growth.leader();
  if (!memory || so_far.clock == nullptr) return false;
  const Clock part = growing_part(so_far);
  if (part.step_count < kLeastGrowingSteps || part.steps.empty() ||
      !rises_time_and_again(history_of(part, *so_far.trace, *memory)))
    return false;
  const double height = growth.bytes() * part.step_count;
  const double parts = (growth.nodes + growth.hooks) * part.step_count;
  if (growth.gpu_handles * part.step_count >= kLeastHandles) return true;
  const bool is_training = has_trained(*so_far.trace);
  // Until training has taken a few steps, a graph may be that of a rollout, which a backward pass uses up.
  if (parts > 0 || memory == Memory::Garbage)
    return is_training ? height >= kLeastAccident || parts >= kLeastGraphParts : height >= kLeastStore;
  if (memory == Memory::Tensors && is_loop(part) && keeps_most(part, height)) return false;
  // A pile that is small beside the model is no growth if the epoch's end gives it back.
  const double least = std::clamp(part.steps.front().live / 4, kLeastStore, kAlwaysEnough);
  return height >= (is_training ? least : kTimesBeforeTraining * least);
}

EarlyWarning warning_about(const Process& so_far) {
  const Trace& trace = *so_far.trace;
  EarlyWarning warning{.host = trace.host,
                       .pid = trace.worker_of.value_or(trace.pid),
                       .is_worker = trace.worker_of.has_value(),
                       .rank = so_far.rank,
                       .step = so_far.steps,
                       .reason = so_far.reason,
                       .bytes_per_step = so_far.growth.bytes()};
  if (!so_far.causes.lines.empty()) warning.line = so_far.causes.lines.front();
  if (!so_far.causes.holders.empty()) warning.holder = so_far.causes.holders.front().chain;
  return warning;
}

bool repeats(const EarlyWarning& warning, const std::vector<EarlyWarning>& given) {
  size_t count = 0;
  for (const EarlyWarning& earlier : given) {
    if (earlier.pid != warning.pid || earlier.is_worker != warning.is_worker) continue;
    if (!warning.holder || (earlier.holder && is_same_holder(*earlier.holder, *warning.holder))) return true;
    ++count;
  }
  return count >= kMaxWarningsPerProcess;
}

std::string_view name_of(Hindsight hindsight) {
  static constexpr std::array<std::string_view, 3> kNames{"confirmed", "unconfirmed", "withdrawn"};
  return kNames.at(static_cast<size_t>(hindsight));
}

Hindsight hindsight_on(const EarlyWarning& warning, const Job& whole) {
  // A worker that does not grow is not listed.
  Hindsight hindsight = warning.is_worker ? Hindsight::Withdrawn : Hindsight::Unconfirmed;
  for (const Process& process : whole.processes) {
    const Trace& trace = *process.trace;
    if (trace.host != warning.host || trace.worker_of.value_or(trace.pid) != warning.pid ||
        trace.worker_of.has_value() != warning.is_worker)
      continue;
    const std::vector<GrowingHolder>& holders = process.causes.holders;
    const bool names_it =
        !warning.holder || holders.empty() || std::ranges::any_of(holders, [&](const GrowingHolder& one) {
          return is_same_holder(one.chain, *warning.holder);
        });
    if (process.status == Status::Growth && names_it) return Hindsight::Confirmed;
    hindsight = process.status == Status::NoGrowth ? Hindsight::Withdrawn : Hindsight::Unconfirmed;
  }
  return hindsight;
}

}  // namespace torchleak::runner
