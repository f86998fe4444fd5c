// Matches the holders of two runs, whose lines and folders may differ.
#pragma once

#include "runner/judge/process.h"

namespace torchleak::runner {

// `Unknown` is a holder of one run, where the other grows too but could not compare its holders.
enum class Fate : uint8_t { New, Larger, Smaller, Gone, Same, Unknown };
std::string_view name_of(Fate fate);

struct Held {
  double bytes = 0;
  // Graph nodes, hooks, or objects of native code.
  double count = 0;
};

struct HolderChange {
  // The later run's, if it has one.
  Chain chain;
  Fate fate = Fate::Same;
  Held before;
  Held after;
};

// Per step, in the order of their fates. A worker or a child that does not grow is null.
std::vector<HolderChange> compare_growing_holders(const Process* before, const Process* after);
// Those that differ by a hundredth of the peak or more.
std::vector<HolderChange> compare_holders(const Peak& before, const Peak& after);

}  // namespace torchleak::runner
