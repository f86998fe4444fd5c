// Puts the advice for one holder into words.
#pragma once

#include "app/advice/keepers.h"
#include "runner/judge/advice.h"

namespace torchleak {

struct Diagnosis {
  runner::Shape shape = runner::Shape::Container;
  Stores stores;
  HolderUses uses;
  // Set if the stores are not into the holder, but into what it is computed from.
  Symbol carrier;
  // For a library's holder.
  std::string package;
  std::optional<KeeperSite> keeper;
  // The file of a store has, since the run.
  bool has_changed = false;
};

// Even with no graph and no base, what each entry shows would count as growth.
bool entries_are_large(const Target& target);
std::string advice_text(const Subject& subject, const Diagnosis& diagnosis);

}  // namespace torchleak
