// The edits that make a store keep a tensor without its graph, or without the rest of its storage.
#pragma once

#include "app/advice/stores.h"

namespace torchleak {

// None unless the run shows that each expression that they touch is a tensor, or the edit can ask.
std::vector<Edit> cut_stored_tensors(const Subject& subject, const HolderUse& store);

}  // namespace torchleak
