// Chooses, among the statements that could store into a holder, those that the run's evidence fits.
#pragma once

#include "app/advice/target.h"

namespace torchleak {

// One growing holder, and what is known of it.
struct Subject {
  MeasuredSources& sources;
  const runner::Process& process;
  const runner::GrowingHolder& holder;
  Target target;
};

struct Stores {
  // Empty if there are none, or too many to be of use.
  std::vector<HolderUse> chosen;
  bool are_certain = false;
};

Stores choose_stores(const Subject& subject, const HolderUses& uses);
// For a tensor that is only computed from what grows: the variable or field that passes each step's graph to
// the next, and its uses.
std::optional<std::pair<NamedSlot, HolderUses>> find_carrier(const Subject& subject, const HolderUses& uses);
std::vector<const runner::GrowingLine*> lines_within(const Subject& subject,
                                                     std::span<const Location> places);
// The growing lines that compute what it stores.
std::vector<const runner::GrowingLine*> lines_feeding(const Subject& subject, const HolderUse& store);
// The operand that a store adds, or null: in `a += b`, it is `b`.
const ir::Operand* stored_by(const HolderUse& store);
// The whole statement; of a compound one, its header.
Location statement_of(const Site& site);
// It lies in a loop, or in a function, which may be called again.
bool may_repeat(const Site& site);

inline constexpr size_t kMaxCandidates = 4;

}  // namespace torchleak
