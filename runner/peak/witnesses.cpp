#include "runner/peak/witnesses.h"

namespace torchleak::runner {
namespace {

Time idle_time(const Lifetime& life) { return life.death - life.last_use; }

}  // namespace

Witnesses::Witnesses(const Timeline& timeline) {
  // With the last use before the searches in a row that found only small views.
  std::map<Time, Witness> views;
  for (const Search& search : timeline.trace.searches) {
    for (const Sighting& sighting : search.blocks) {
      const Block* block = timeline.born_at(sighting.birth);
      if (block == nullptr || sighting.holder == 0) continue;
      const Witness one{&search, &sighting, block, sighting.last_use};
      if (sighting.has(Sighting::Replaced) || sighting.last_use == block->life->last_use) offer(one);
      if (sighting.shown == 0) {
        views.erase(sighting.birth);
      } else {
        Witness& view = views.try_emplace(sighting.birth, one).first->second;
        view = {&search, &sighting, block, view.needed_until};
      }
    }
  }
  for (const auto& [birth, view] : views) offer(view);
  // Right after its last use, a block may still have the holder that used it.
  std::set<size_t> seen_later;
  for (const auto& [birth, one] : by_birth_) {
    if (one.age() > 0) seen_later.insert(one.block->life->state);
  }
  std::erase_if(by_birth_, [&](const auto& entry) {
    return entry.second.age() == 0 && seen_later.contains(entry.second.block->life->state);
  });
  for (const auto& [birth, one] : by_birth_)
    by_state_[one.block->life->state][idle_time(*one.block->life)] = &one;
}

const Witness* Witnesses::of(const Lifetime& life) const {
  const auto alike = by_state_.find(life.state);
  if (alike == by_state_.end()) return nullptr;
  if (const auto own = by_birth_.find(life.birth); own != by_birth_.end()) return &own->second;
  const Time idle = idle_time(life);
  const auto longer = alike->second.lower_bound(idle);
  if (longer == alike->second.begin()) return longer->second;
  const auto shorter = std::prev(longer);
  return longer == alike->second.end() || idle - shorter->first < longer->first - idle ? shorter->second
                                                                                       : longer->second;
}

Time Witnesses::time_as_argument(const Lifetime& life) const {
  const auto found = times_as_argument_.find(life.state);
  return found == times_as_argument_.end() ? 0 : found->second;
}

void Witnesses::offer(const Witness& one) {
  if (one.sighting->has(Sighting::Argument)) {
    Time& longest = times_as_argument_[one.block->life->state];
    longest = std::max(longest, one.age());
  }
  // torch's own calls keep their arguments, whatever the program does. Such a sighting shows only who else
  // does.
  const bool is_in_unused_graph =
      one.sighting->has(Sighting::Saved) && !one.block->life->has(Lifetime::Saved);
  if (one.sighting->has(Sighting::Argument) && !one.sighting->has(Sighting::Replaced) && !is_in_unused_graph)
    return;
  Witness& best = by_birth_.try_emplace(one.sighting->birth, one).first->second;
  if (one.age() >= best.age()) best = one;
}

}  // namespace torchleak::runner
