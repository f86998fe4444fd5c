// The edits that give a container or a cache a limit, where the program is not seen to need the rest.
#pragma once

#include "app/advice/stores.h"

namespace torchleak {

// A limit that this run would have reached, so that a run with it shows the growth gone.
size_t limit_for(const Target& target);
// How many of its last entries are read; 0 if none is. Nothing if more may be needed.
std::optional<uint32_t> entries_needed(const HolderUses& uses);
// One function looks keys up, and stores what it has computed when one is missing.
bool is_a_memo(const HolderUse& store, const HolderUses& uses);
// The container as the store spells it; empty unless that can be written again.
std::string container_at(const HolderUse& store);

std::vector<Edit> keep_last_entries(const Subject& subject, const HolderUses& uses, const HolderUse& store,
                                    uint32_t count);
std::vector<Edit> evict_oldest(const Target& target, const HolderUse& store);
// For the decorator of a cached function.
std::vector<Edit> limit_cache(const Subject& subject, const Site& decoration);

}  // namespace torchleak
