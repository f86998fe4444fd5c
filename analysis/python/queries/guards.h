// Conditions that keep a store from repeating, although the run went through it twice.
#pragma once

#include "analysis/python/queries/query_group.h"

namespace torchleak {

// As in `if not runner.is_recorded: runner.is_recorded = True`, where the run cannot tell which runner it is.
bool is_latched(const Run& run, const Queries& queries, const Edge& store);
// As under `if self.records:`, where the constructor sets that to false and no run is seen to change it.
bool is_switched_off(const Run& run, const Queries& queries, const Edge& store);

}  // namespace torchleak
