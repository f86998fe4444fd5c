// The journal of one side, host or GPU, laid out by its allocations. A moment is just after one of them.
#pragma once

#include "runner/trace/trace.h"

namespace torchleak::runner {

// The moments from `first`, up to but not with `end`.
struct Moments {
  size_t first = 0;
  size_t end = 0;

  bool has(size_t moment) const { return first <= moment && moment < end; }
  size_t count() const { return first < end ? end - first : 0; }
};

// Adds up amounts that each last for some moments.
class Curve {
 public:
  explicit Curve(size_t moments) : changes_(moments + 1) {}

  void add(Moments moments, double bytes);
  // For each moment.
  std::vector<double> values() const;

 private:
  std::vector<double> changes_;
};

enum class Kind : uint8_t { Parameters, Gradients, OptimizerState, Activations, Inputs, Other };
inline constexpr size_t kKinds = 6;
std::string_view name_of(Kind kind);

struct Block {
  // Never null.
  const Lifetime* life = nullptr;
  Moments moments;
  bool was_seen = false;
  // Of its sightings together, or else of those of the blocks that ended in the same state.
  size_t roles = 0;
  // The same for its last holder. It may be null.
  const SeenHolder* holder = nullptr;
  Kind kind = Kind::Other;
  // It has that kind until this moment, and is `Other` from then on.
  size_t kind_end = 0;

  bool has(Sighting::Role role) const { return (roles & role) != 0; }
  Kind kind_at(size_t moment) const { return moment < kind_end ? kind : Kind::Other; }
};

class Timeline {
 public:
  Timeline(const Trace& trace, const Journal& journal, bool is_on_device);

  const Trace& trace;
  const Journal& journal;
  // By moment.
  std::vector<Time> times;
  std::vector<double> live;
  // By birth.
  std::vector<Block> blocks;
  // The first of the highest moments.
  size_t peak = 0;

  // The first moment that is later.
  size_t moment_after(Time time) const;
  // Null if it was not kept, or is on the other side.
  const Block* born_at(Time birth) const;
  // The most that any clock counted between these times.
  double steps_between(Time first, Time last) const;
  // For ranking: bytes over time, where what is there at the peak counts as if it were there throughout.
  double weight_of(Moments moments, double bytes) const;

 private:
  void add_sightings();
};

// The steps of a clock that had ended by then.
double steps_by(const Clock& clock, Time time);

}  // namespace torchleak::runner
