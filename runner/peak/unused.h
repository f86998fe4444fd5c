// Groups wasted blocks by the change that would release them, and predicts what each change saves.
#pragma once

#include "runner/peak/live_lines.h"
#include "runner/peak/release_place.h"
#include "runner/peak/waste.h"

namespace torchleak::runner {

struct Unused {
  // That of its largest part.
  Retainer retainer;
  // Its chain, with the indexes and keys that its blocks share.
  std::string expression;
  SourceLine last_used_at;
  ReleasePlace release_place;
  // At the peak, or else at the moment when it is largest.
  double bytes = 0;
  std::vector<LiveLine> lines;
  // How much lower the run's peak would be without it.
  double saving = 0;
  // The variables that must let go too.
  std::vector<std::string> other_holders;
  bool was_cut_short = false;
  // Its holder gains blocks while older ones lie idle, so the program still needs the holder itself.
  bool is_accumulating = false;
  // Its places among the waste, and the births of those blocks.
  std::vector<size_t> members;
  std::vector<Time> births;

  bool is_certain() const { return !was_cut_short && release_place.later_mention == 0; }
};

// Both lists have the largest first.
struct UnusedMemory {
  std::vector<Unused> at_peak;
  // Large, and held through much of the run, but not while it peaks.
  std::vector<Unused> elsewhere;
  // Of releasing all that is unused at the peak.
  double saving = 0;
};

UnusedMemory group_waste(const std::vector<Waste>& waste, const Timeline& timeline);

}  // namespace torchleak::runner
