// The edits that keep a graph from being kept, or from being built. Each gives none where it could do harm.
#pragma once

#include "analysis/python/queries/queries.h"
#include "core/finding.h"

namespace torchleak {

// Detaches what `store` keeps of the graph of `tensor`, be it the tensor itself or a display around it.
std::vector<Edit> detach_stored(const Queries& it, const Store& store, ObjectId tensor);
// Puts the loop under `no_grad`.
std::vector<Edit> without_gradients(const Queries& it, ScopeId loop);

}  // namespace torchleak
