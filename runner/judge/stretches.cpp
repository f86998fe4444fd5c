#include "runner/judge/stretches.h"

#include <algorithm>
#include <span>

#include "runner/judge/clocks.h"
#include "runner/judge/host_growth.h"

namespace torchleak::runner {
namespace {

constexpr double kLeastPileSteps = 8;
constexpr double kLeastGraphPile = 1 << 20;
constexpr double kLeastPiledNodes = 1000;
constexpr double kLeastHeapPile = 64 << 20;
// Only the first climbs of a clock have samples, and later ones repeat them.
constexpr size_t kMaxPiles = 8;
// How long a pile may stay level, as a share of its rise. Beyond the first it may be a buffer that has
// filled, and beyond the second a cache that the first epoch filled.
constexpr double kShortRest = 0.125;
constexpr double kLongRest = 0.5;

struct Pile : Stretch {
  // The steps until it falls or the series ends.
  double rest = 0;

  bool rests_longer_than(double share) const { return rest > std::max(2.0, share * (last - first)); }
};

std::vector<Pile> piles_in(const Series& series, double least, double most_rest = kShortRest) {
  std::vector<Pile> piles;
  for (const auto& [foot, top] : climbs_of(series)) {
    Pile pile{{series[foot].step, series[top].step, series[top].value - series[foot].value}};
    const auto later = std::span(series).subspan(top);
    const auto fall = std::ranges::find_if(
        later, [&](Point one) { return 4 * (later[0].value - one.value) >= pile.height; });
    pile.rest = (fall == later.end() ? later.back() : *std::prev(fall)).step - pile.last;
    if (pile.last - pile.first + 2 >= kLeastPileSteps && top - foot >= 2 && pile.height >= least &&
        !pile.rests_longer_than(most_rest))
      piles.push_back(pile);
  }
  piles.resize(std::min(piles.size(), kMaxPiles));
  return piles;
}

class Finder {
 public:
  Finder(const Clock& main, const Trace& trace) : main_(main), trace_(trace) {}

  std::optional<Observation> find() {
    for (const Clock& clock : trace_.clocks) {
      if (!has_enough_steps(clock) || clock.steps.empty()) continue;
      if (&clock != &main_) look_at_whole(clock);
      look_at_tests(clock);
      look_at_tensor_piles(clock);
      look_at_sampled_piles(clock);
    }
    return worst_;
  }

 private:
  void offer(Observation seen) {
    const auto gravity = [](const Observation& one) {
      const double steps = one.stretch ? one.stretch->last - one.stretch->first : one.clock->step_count;
      return std::tuple(one.growth.impact(), !one.causes.holders.empty(), one.growth.bytes() * steps);
    };
    if (seen.growth.leader() && (!worst_ || gravity(seen) > gravity(*worst_))) worst_ = std::move(seen);
  }

  // It loads data or weights, before the job or for each of its steps.
  bool is_loading(const Clock& clock) const {
    if (&clock == &main_ || !is_loop(clock) || main_.steps.empty()) return false;
    if (is_setup(clock, trace_) || clock.steps.back().allocated < main_.steps.front().allocated) return true;
    const auto climbs = static_cast<double>(climbs_of(series_of(clock.steps, &Step::live)).size());
    double inside = 0;
    for (size_t index = 1; index < clock.steps.size(); ++index) {
      const Step& before = clock.steps[index - 1];
      if (clock.steps[index].live > before.live) inside += clock.steps[index].allocated - before.allocated;
    }
    return 2 * climbs >=
               std::min(main_.step_count, static_cast<double>(clock.steps.size()) / kLeastPileSteps) &&
           main_.step_count <= clock.step_count / kLeastPileSteps && 2 * inside < work_of(main_);
  }

  void look_at_whole(const Clock& clock) {
    if (clock.kind != ClockKind::Test && (!is_loop(clock) || is_loading(clock))) return;
    Observation seen = observe(clock, trace_);
    // Keeping results is what an evaluation is for. The piles say whether they are too many.
    const bool keeps_results =
        seen.growth.leader() == Memory::Tensors || seen.growth.leader() == Memory::Heap ||
        seen.growth.leader() == Memory::PythonObjects || seen.growth.leader() == Memory::GpuMemory ||
        seen.growth.leader() == Memory::Pinned;
    const bool is_final = clock.steps.front().allocated > main_.steps.back().allocated;
    const bool keeps_graphs = is_final && seen.growth.nodes > 0;
    const bool is_garbage = seen.growth.leader() == Memory::Garbage;
    if (clock.kind == ClockKind::Test || keeps_graphs || is_garbage || (is_final && !keeps_results))
      offer(std::move(seen));
  }

  // What a test piles up and leaves behind stops growing only because the test ends.
  void look_at_tests(const Clock& clock) {
    const auto begins_test = [](const Step& step) { return step.test.has_value(); };
    for (auto first = std::ranges::find_if(clock.steps, begins_test); first != clock.steps.end();) {
      const auto next = std::find_if(first + 1, clock.steps.end(), begins_test);
      const Step& last = *std::prev(next);
      if (next - first >= static_cast<ptrdiff_t>(kLeastSteps) && last.live > (first + 1)->live) {
        Observation seen =
            observe(clock, trace_, Stretch{first->step + 1, last.step, 0, first->test.value_or("")});
        if (seen.growth.tensors > 0 && outlives_the_tests(seen.growth)) offer(std::move(seen));
      }
      first = next;
    }
  }

  bool outlives_the_tests(const Growth& growth) const {
    double risen = 0;
    double left = 0;
    for (const auto& [site, rise] : growth.sites) {
      risen += rise.height;
      left += trace_.sites_at_exit.contains(site) ? std::min(rise.height, trace_.sites_at_exit.at(site).bytes)
                                                  : 0;
    }
    return 2 * left > risen;
  }

  static const Step& record_at(const Clock& clock, double step) {
    return *std::ranges::find(clock.steps, step, &Step::step);
  }

  // It keeps most of what it allocates, as in loading a fold, copying weights or gathering a rollout.
  bool only_stores(const Clock& clock, const Stretch& pile) const {
    if (&clock == &main_ || !is_loop(clock)) return false;
    // Step by step, since training may come between two of them.
    Series shares;
    for (size_t index = 1; index < clock.steps.size(); ++index) {
      const Step& before = clock.steps[index - 1];
      const Step& step = clock.steps[index];
      if (before.step >= pile.first && step.step <= pile.last && step.allocated > before.allocated)
        shares.push_back({0, (step.live - before.live) / (step.allocated - before.allocated)});
    }
    return median(shares) > 0.6;
  }

  // A loop can have several clocks, and the agent may have noticed it on only one.
  bool feeds_gradients(const Clock& clock) const {
    return std::ranges::any_of(
        trace_.clocks, [&](const Clock& one) { return one.feeds_gradients && one.place == clock.place; });
  }

  // Its lines stopped with it. Those of a buffer that has filled go on.
  bool ended_with_its_stage(const Clock& clock, const Stretch& pile, const Growth& growth) const {
    const auto next = std::ranges::upper_bound(clock.steps, pile.last + 2, {}, &Step::step);
    return next != clock.steps.end() && !growth.sites.empty() &&
           std::ranges::all_of(growth.sites, [&](const auto& entry) {
             const auto site = trace_.sites_at_exit.find(entry.first);
             return site != trace_.sites_at_exit.end() && site->second.last_use <= next->allocated;
           });
  }

  void look_at_tensor_piles(const Clock& clock) {
    for (const Pile& pile : piles_in(history_of(clock, Memory::Tensors), kLeastGraphPile, kLongRest)) {
      Observation seen = observe(clock, trace_, pile);
      if (pile.rests_longer_than(kShortRest) && !ended_with_its_stage(clock, pile, seen.growth)) continue;
      const double height = seen.growth.tensors * (pile.last - pile.first);
      const bool is_notable = seen.growth.nodes > 0 ? height >= kLeastGraphPile && !feeds_gradients(clock)
                                                    : is_large(height, record_at(clock, pile.first).live) &&
                                                          !is_loading(clock) && !only_stores(clock, pile);
      if (is_notable) offer(std::move(seen));
    }
  }

  void look_at_sampled_piles(const Clock& clock) {
    for (Pile pile : piles_in(series_of(clock.samples, &Sample::nodes), kLeastPiledNodes)) {
      if (feeds_gradients(clock)) break;
      pile.height = 0;
      if (Observation seen = observe(clock, trace_, pile); seen.growth.leader() == Memory::Graph)
        offer(std::move(seen));
    }
    if (is_loading(clock)) return;
    for (const Pile& pile : piles_in(heap_and_objects(clock), kLeastHeapPile)) {
      Observation seen = observe(clock, trace_, pile);
      if (seen.growth.leader() == Memory::Heap || seen.growth.leader() == Memory::PythonObjects)
        offer(std::move(seen));
    }
  }

  const Clock& main_;
  const Trace& trace_;
  std::optional<Observation> worst_;
};

}  // namespace

std::optional<Observation> growth_in_stretches(const Clock& main, const Trace& trace) {
  // A worker reads its data shard by shard.
  if (trace.is_from_cupti || trace.worker_of || main.steps.empty()) return std::nullopt;
  return Finder(main, trace).find();
}

}  // namespace torchleak::runner
