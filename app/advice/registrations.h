// The statements that fill a table which the user's code never names: torch's hooks, and a decorator's cache.
#pragma once

#include "app/advice/stores.h"

namespace torchleak {

Stores hook_registrations(const Subject& subject);
// Removes the hook once the rest of its block is over. None unless that block is seen to run the hook.
std::vector<Edit> remove_hook_after_use(Index& index, const Site& registration);
Stores cache_decorations(const Subject& subject);

}  // namespace torchleak
