#include "runner/peak/timeline.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace torchleak::runner {
namespace {

// These belong to a block for as long as it lives.
constexpr size_t kLastingRoles = Sighting::Parameter | Sighting::OptimizerState | Sighting::Gradient |
                                 Sighting::Buffer | Sighting::Saved | Sighting::InArray;

Kind kind_of(const Block& block) {
  const Lifetime& life = *block.life;
  if (block.has(Sighting::Parameter)) return Kind::Parameters;
  if (block.has(Sighting::OptimizerState)) return Kind::OptimizerState;
  if (block.has(Sighting::Buffer)) return Kind::Other;
  if (block.has(Sighting::Gradient) || life.has(Lifetime::Gradient)) return Kind::Gradients;
  if (life.has(Lifetime::Input) && !life.has(Lifetime::Computed)) return Kind::Inputs;
  // A backward pass can also read a constant that no graph has saved.
  return (life.has(Lifetime::Saved) && life.has(Lifetime::Computed)) || block.has(Sighting::Saved)
             ? Kind::Activations
             : Kind::Other;
}

}  // namespace

void Curve::add(Moments moments, double bytes) {
  if (moments.count() == 0) return;
  changes_[moments.first] += bytes;
  changes_[moments.end] -= bytes;
}

std::vector<double> Curve::values() const {
  std::vector<double> values(changes_.size() - 1);
  std::partial_sum(changes_.begin(), changes_.end() - 1, values.begin());
  return values;
}

std::string_view name_of(Kind kind) {
  static constexpr std::array<std::string_view, kKinds> kNames{"parameters",  "gradients", "optimizer_state",
                                                               "activations", "inputs",    "other"};
  return kNames.at(static_cast<size_t>(kind));
}

Timeline::Timeline(const Trace& trace, const Journal& journal, bool is_on_device)
    : trace(trace), journal(journal) {
  auto window = journal.windows.begin();
  for (const Lifetime& life : journal.lifetimes) {
    if (life.has(Lifetime::OnDevice) != is_on_device) continue;
    blocks.push_back({&life});
    while (window != journal.windows.end() && window->second < life.birth) ++window;
    if (window != journal.windows.end() && window->first <= life.birth) times.push_back(life.birth);
  }
  Curve curve(times.size());
  for (Block& block : blocks) {
    block.moments = {moment_after(block.life->birth - 1), moment_after(block.life->death)};
    curve.add(block.moments, block.life->size);
  }
  live = curve.values();
  peak = std::ranges::max_element(live) - live.begin();
  add_sightings();
}

void Timeline::add_sightings() {
  std::unordered_map<size_t, Block> by_state;
  // By state: the graph keeps these though no backward pass is to come.
  std::set<size_t> saved_past_backward;
  for (const Search& search : trace.searches) {
    for (const Sighting& sighting : search.blocks) {
      const auto note = [&](Block& block) {
        block.was_seen = true;
        block.roles |= sighting.roles & kLastingRoles;
        if (sighting.holder != 0) block.holder = &search.holders[sighting.holder - 1];
      };
      const Block* found = born_at(sighting.birth);
      if (found == nullptr) continue;
      note(by_state[found->life->state]);
      note(blocks[found - blocks.data()]);
      if (sighting.has(Sighting::Saved) && search.time > found->life->last_backward_use)
        saved_past_backward.insert(found->life->state);
    }
  }
  for (Block& block : blocks) {
    const bool stays_saved = saved_past_backward.contains(block.life->state);
    if (const Block& alike = by_state[block.life->state]; !block.was_seen) {
      block.roles = (alike.roles & ~size_t{Sighting::Saved}) | (stays_saved ? Sighting::Saved : 0);
      block.holder = alike.holder;
    }
    block.kind = kind_of(block);
    // A variable can keep it after the graph has let it go.
    const bool is_released =
        block.kind == Kind::Activations && block.life->has(Lifetime::Saved) && !stays_saved;
    block.kind_end = is_released ? std::min(block.moments.end, moment_after(block.life->last_backward_use))
                                 : block.moments.end;
  }
}

size_t Timeline::moment_after(Time time) const {
  return std::ranges::upper_bound(times, time) - times.begin();
}

const Block* Timeline::born_at(Time birth) const {
  const auto found =
      std::ranges::lower_bound(blocks, birth, {}, [](const Block& block) { return block.life->birth; });
  return found != blocks.end() && found->life->birth == birth ? &*found : nullptr;
}

double Timeline::steps_between(Time first, Time last) const {
  double most = 0;
  for (const Clock& clock : trace.clocks)
    most = std::max(most, steps_by(clock, last) - steps_by(clock, first));
  return most;
}

double Timeline::weight_of(Moments moments, double bytes) const {
  return bytes * static_cast<double>(moments.has(peak) ? times.size() : moments.count());
}

double steps_by(const Clock& clock, Time time) {
  const auto after = std::ranges::upper_bound(clock.steps, time, {}, &Step::time);
  return after == clock.steps.begin() ? 0 : std::prev(after)->step;
}

}  // namespace torchleak::runner
