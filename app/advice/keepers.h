// The user's own call that sets up a library's holder, by the `[[keeper]]` tables of the models.
#pragma once

#include "app/advice/stores.h"

namespace torchleak {

struct KeeperSite {
  const Keeper* keeper = nullptr;
  Site site;
  std::vector<Edit> edits;
};

// Nothing unless exactly one such call in the user's files fits the holder. `package` owns the holder.
std::optional<KeeperSite> keeper_behind(const Subject& subject, const std::string& package);

}  // namespace torchleak
