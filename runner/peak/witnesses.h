// Chooses, for a block that lies idle, the sighting that shows who holds it.
#pragma once

#include <unordered_map>

#include "runner/peak/timeline.h"

namespace torchleak::runner {

// The sighting that speaks for a block: the one furthest into its waste, since what holds it longest is what
// must let go.
struct Witness {
  const Search* search = nullptr;
  const Sighting* sighting = nullptr;
  const Block* block = nullptr;
  Time needed_until = 0;

  Time age() const { return search->time - needed_until; }
  const SeenHolder& holder() const { return search->holders[sighting->holder - 1]; }

  std::string_view expression() const {
    const auto found = search->expressions.find(sighting->birth);
    return found == search->expressions.end() ? holder().expression : found->second;
  }
};

class Witnesses {
 public:
  explicit Witnesses(const Timeline& timeline);

  // Few steps are searched, so it is mostly that of a block which ended in the same state, after about as
  // long. It may be null.
  const Witness* of(const Lifetime& life) const;

  // For how long after its last use a call of torch's was seen to keep such a block as an argument.
  Time time_as_argument(const Lifetime& life) const;

 private:
  void offer(const Witness& one);

  std::map<Time, Witness> by_birth_;
  std::unordered_map<size_t, Time> times_as_argument_;
  // Then by the time for which the block lay idle.
  std::unordered_map<size_t, std::map<Time, const Witness*>> by_state_;
};

}  // namespace torchleak::runner
