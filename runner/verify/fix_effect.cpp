#include "runner/verify/fix_effect.h"

#include <fmt/core.h>

#include <algorithm>

#include "runner/judge/phrases.h"

namespace torchleak::runner {
namespace {

// A saving must be this share of the figure that it is saved from.
constexpr double kLeastShare = 0.01;

Clock up_to(const Clock& clock, double last_step) {
  Clock part = clock;
  std::erase_if(part.steps, [&](const Step& step) { return step.step > last_step; });
  std::erase_if(part.samples, [&](const Sample& sample) { return sample.step > last_step; });
  return part;
}

// Pinned tensors, and those around an extension's memory, count as the GPU's memory.
double tensor_rate(const Growth& growth) { return growth.tensors + growth.gpu_memory + growth.garbage; }
double part_rate(const Growth& growth) { return growth.nodes + growth.hooks; }

bool is_saving(double before, double after, double least) {
  return before - after >= std::max(least, kLeastShare * before);
}

}  // namespace

double FixEffect::growth_saved() const {
  if (is_saving(tensor_rate(growth_before), tensor_rate(growth_after), kLeastTensorRise))
    return tensor_rate(growth_before) - tensor_rate(growth_after);
  const bool saves_parts = is_saving(part_rate(growth_before), part_rate(growth_after), kLeastCountRise);
  return saves_parts ? std::max(0.0, growth_before.heap - growth_after.heap) : 0;
}

FixEffect effect_of(const Clock& before, const Trace& before_trace, const Clock& after,
                    const Trace& after_trace) {
  const double last_step = std::min(before.step_count, after.step_count);
  const Clock original = up_to(before, last_step);
  const Clock fixed = up_to(after, last_step);
  FixEffect effect{.growth_before = growth_of(original, before_trace),
                   .growth_after = growth_of(fixed, after_trace),
                   .peak_before = peak_of(original),
                   .peak_after = peak_of(fixed),
                   .level_before = median(history_of(original, Memory::Tensors)),
                   .level_after = median(history_of(fixed, Memory::Tensors))};
  const size_t common = std::min(original.steps.size(), fixed.steps.size());
  for (size_t index = 0; index < common && original.steps[index].step == fixed.steps[index].step; ++index)
    effect.allocations_spared = original.steps[index].allocated - fixed.steps[index].allocated;
  effect.losses = compare_losses(before_trace, after_trace);
  effect.parameters = compare_parameters(before_trace, after_trace);
  // Runs with the same losses saw the same batches, so their ups and downs cancel.
  if (!effect.losses.matches().value_or(false))
    effect.noise = 2 * noise_of(history_of(original, Memory::Garbage));
  return effect;
}

Evidence fix_evidence(const FixEffect& effect) {
  const Growth& before = effect.growth_before;
  const Growth& after = effect.growth_after;
  const auto saves = [](std::string reason, double rate, double kept) {
    return Evidence{Ruling::Confirmed, std::move(reason), Tie::Fix, rate, kept, kept == 0};
  };
  // Samples and collections fall on different steps in two runs, which blurs their rates.
  if (is_saving(tensor_rate(before), tensor_rate(after),
                std::max(kLeastTensorRise, 0.05 * tensor_rate(before)))) {
    return saves(fmt::format("the fix cuts growth from {} to {} a step", bytes_text(tensor_rate(before)),
                             bytes_text(tensor_rate(after))),
                 effect.growth_saved(), 0);
  }
  if (is_saving(part_rate(before), part_rate(after), std::max(kLeastCountRise, 0.05 * part_rate(before)))) {
    const std::string parts = graph_parts(before.nodes - after.nodes, before.hooks - after.hooks);
    return saves(fmt::format("the fix saves {} a step", parts), effect.growth_saved(), 0);
  }
  // Garbage that both runs leave makes their peaks a matter of when it was collected.
  const double least = std::max({kLeastKept, effect.noise, after.garbage > 0 ? effect.peak_after / 2 : 0});
  const double saved = std::max(effect.peak_saved(), effect.level_before - effect.level_after);
  if (saved >= least && effect.allocations_spared >= saved / 2)
    return {Ruling::Inconclusive, "the run with the fix needed less memory, but also did less work",
            Tie::Fix};
  // Samples in a loop that fills and empties look noisy, but chance does not halve a whole run's peak.
  const double least_for_peak =
      after.garbage > 0 ? least : std::min(least, std::max(kLeastKept, effect.peak_before / 2));
  if (is_saving(effect.peak_before, effect.peak_after, least_for_peak)) {
    return saves(fmt::format("the fix lowers the peak from {} to {}", bytes_text(effect.peak_before),
                             bytes_text(effect.peak_after)),
                 0, effect.peak_saved());
  }
  if (is_saving(effect.level_before, effect.level_after, least)) {
    return saves(fmt::format("the fix lowers what stays live between steps from {} to {}",
                             bytes_text(effect.level_before), bytes_text(effect.level_after)),
                 0, effect.level_before - effect.level_after);
  }
  return {Ruling::Refuted, "the fix saves nothing", Tie::Fix};
}

}  // namespace torchleak::runner
