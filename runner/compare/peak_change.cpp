#include "runner/compare/peak_change.h"

#include <cmath>
#include <limits>

#include "runner/compare/growth_rates.h"
#include "runner/judge/gpu_doubts.h"
#include "runner/verify/fix_effect.h"

namespace torchleak::runner {
namespace {

// What it takes to be markedly higher or lower.
double margin_for(double before, double after) {
  constexpr double kLeastBytes = 1 << 20;
  constexpr double kMarkedShare = 0.1;
  return std::max(kLeastBytes, kMarkedShare * std::min(before, after));
}

Series peaks_of(const Clock& clock, double last_step) {
  return series_of(part_of(clock, 1, last_step).steps, &Step::peak);
}

// Each clock has only the peaks from its first tick on, and the first clock those of set-up.
double peak_until(const Trace& trace, double allocated) {
  double peak = 0;
  for (const Clock& clock : trace.clocks) {
    for (const Step& step : clock.steps) peak = std::max(peak, step.allocated <= allocated ? step.peak : 0);
  }
  return peak;
}

double peak_with_setup(const Clock& clock, const Trace& trace) {
  return clock.steps.empty() ? 0 : peak_until(trace, clock.steps.front().allocated);
}

double peak_of_whole(const Clock& clock, const Trace& trace) {
  return std::max(clock.peak_after_last_record, peak_until(trace, std::numeric_limits<double>::infinity()));
}

// The most that one collection freed, or 0 unless they go on freeing something.
double largest_collection(const Clock& clock) {
  const Series collected = series_of(clock.steps, &Step::collected);
  Series freed;
  for (size_t index = 1; index < collected.size(); ++index) {
    if (const double bytes = collected[index].value - collected[index - 1].value; bytes > 0)
      freed.push_back({0, bytes});
  }
  return freed.size() < 3 ? 0 : highest(freed);
}

// Garbage that both runs leave makes their peaks a matter of when it was collected.
double garbage_between_collections(const Clock& before, const Clock& after) {
  const double earlier = largest_collection(before);
  const double later = largest_collection(after);
  return earlier > 0 && later > 0 ? 2 * std::max(earlier, later) : 0;
}

class PeakComparer {
 public:
  PeakComparer(const Process& before, const Process& after, const CommonSteps& steps)
      : earlier_(peaks_of(*steps.before, steps.count())),
        later_(peaks_of(*steps.after, steps.count())),
        noise_(2 * std::min(noise_of(earlier_), noise_of(later_))),
        chance_(garbage_between_collections(*steps.before, *steps.after)) {
    if (before.growth.tensors > 0 && after.growth.tensors > 0)
      chance_ += 2 * (unevenness_of(before) + unevenness_of(after));
  }

  Change change(double before, double after) const {
    const double margin = margin_for(before, after) + chance_;
    const Change found = change_beyond(margin, before, after);
    if (noise_ == 0) return found;
    // Where batches vary, one run may have met a rare large one. So it must go far beyond the other's
    // largest, or the usual step must differ too.
    const Series& lower = before < after ? earlier_ : later_;
    if (std::abs(after - before) >= margin + 3 * (highest(lower) - median(lower))) return found;
    const double usual_before = median(earlier_);
    const double usual_after = median(later_);
    const double error = 4 * noise_ / std::sqrt(static_cast<double>(lower.size()));
    const Change usual =
        change_beyond(margin_for(usual_before, usual_after) + error, usual_before, usual_after);
    return usual == found ? found : Change::Same;
  }

 private:
  Series earlier_;
  Series later_;
  double noise_;
  // What the timing of collections, and an uneven leak, can add to a peak.
  double chance_;
};

void add_gpu_rows(const Process& before, const Process& after, const CommonSteps& steps,
                  std::vector<Figure>& figures) {
  const auto is_measured = [](const Process& one) { return one.gpu && gpu_problem(*one.trace).empty(); };
  if (!is_measured(before) || !is_measured(after)) return;
  const Clock earlier = part_of(*steps.before, 1, steps.count());
  const Clock later = part_of(*steps.after, 1, steps.count());
  const auto add = [&](std::string_view key, std::string_view title,
                       Series (*series)(const Clock&, const Trace&), bool counts) {
    const Series old_values = series(earlier, *before.trace);
    const Series new_values = series(later, *after.trace);
    Figure figure{key, title, highest(old_values), highest(new_values)};
    const double noise = 2 * std::min(noise_of(old_values), noise_of(new_values));
    if (counts)
      figure.change =
          change_beyond(margin_for(figure.before, figure.after) + noise, figure.before, figure.after);
    if (figure.before > 0 || figure.after > 0) figures.push_back(figure);
  };
  // The rate says more of what grows in both, since their samples fall on different steps.
  const bool is_level = before.growth.gpu_memory == 0 || after.growth.gpu_memory == 0;
  add("gpu-memory", "CUDA memory outside torch", device_series, is_level);
  add("pinned-memory", "pinned memory", pinned_series, is_level);
  // Reserve is given back when it is needed.
  add("cache-reserve", "unused in torch's cache", cache_reserve_series, false);
  add("pool-reserve", "unused in stream-ordered pools", pool_reserve_series, false);
}

}  // namespace

bool differs_markedly(const Figure& peak) {
  return change_beyond(margin_for(peak.before, peak.after), peak.before, peak.after) != Change::Same;
}

std::vector<Figure> compare_peaks(const Process& before, const Process& after, const CommonSteps& steps) {
  std::vector<Figure> figures;
  const PeakComparer comparer(before, after, steps);
  const auto add = [&](std::string_view key, std::string_view title, double earlier, double later) {
    figures.push_back({key, title, earlier, later, comparer.change(earlier, later)});
  };
  const FixEffect effect = effect_of(*steps.before, *before.trace, *steps.after, *after.trace);
  if (effect.peak_before > 0 || effect.peak_after > 0)
    add("tensors", "tensors in the steps", effect.peak_before, effect.peak_after);
  const auto ran_to_its_end = [](const Process& one) {
    return one.trace->has_end && !one.trace->was_stopped && !one.out_of_memory;
  };
  const bool are_whole = steps.are_equally_long() && ran_to_its_end(before) && ran_to_its_end(after);
  const auto overall = are_whole ? peak_of_whole : peak_with_setup;
  const double earlier = std::max(effect.peak_before, overall(*steps.before, *before.trace));
  const double later = std::max(effect.peak_after, overall(*steps.after, *after.trace));
  if (change_beyond(margin_for(earlier, later), earlier, effect.peak_before) != Change::Same ||
      change_beyond(margin_for(earlier, later), later, effect.peak_after) != Change::Same)
    add("tensors-overall", are_whole ? "tensors in the whole run" : "tensors, with set-up", earlier, later);
  add_gpu_rows(before, after, steps, figures);
  return figures;
}

}  // namespace torchleak::runner
