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

  static std::vector<Stretch> piles_in(const Series& series, double least) {
    std::vector<Stretch> piles;
    for (const auto& [foot, top] : climbs_of(series)) {
      const Stretch pile{series[foot].step, series[top].step, series[top].value - series[foot].value};
      // A level that stays to the end is a buffer that has filled.
      const double length = pile.last - pile.first;
      const auto later = std::span(series).subspan(top);
      const auto fall = std::ranges::find_if(
          later, [&](Point one) { return 4 * (later[0].value - one.value) >= pile.height; });
      const double rest = (fall == later.end() ? later.back() : *std::prev(fall)).step - pile.last;
      if (length + 2 >= kLeastPileSteps && top - foot >= 2 && pile.height >= least &&
          rest <= std::max(2.0, length / 8))
        piles.push_back(pile);
    }
    piles.resize(std::min(piles.size(), kMaxPiles));
    return piles;
  }

  void look_at_tensor_piles(const Clock& clock) {
    for (const Stretch& pile : piles_in(series_of(clock.steps, &Step::live), kLeastGraphPile)) {
      Observation seen = observe(clock, trace_, pile);
      const double level = std::ranges::find(clock.steps, pile.first, &Step::step)->live;
      const double height = seen.growth.tensors * (pile.last - pile.first);
      const bool has_graphs = seen.growth.nodes > 0 && height >= kLeastGraphPile;
      if (has_graphs || (is_large(height, level) && !is_loading(clock))) offer(std::move(seen));
    }
  }

  void look_at_sampled_piles(const Clock& clock) {
    for (Stretch pile : piles_in(series_of(clock.samples, &Sample::nodes), kLeastPiledNodes)) {
      pile.height = 0;
      if (Observation seen = observe(clock, trace_, pile); seen.growth.leader() == Memory::Graph)
        offer(std::move(seen));
    }
    if (is_loading(clock)) return;
    for (const Stretch& pile : piles_in(heap_and_objects(clock), kLeastHeapPile)) {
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
