// The edits that remove a hook in a `finally`. Each returns no edits where it does not apply.
#pragma once

#include "analysis/python/queries/hooks.h"

namespace torchleak {

// Moves the statements that remove the hook, and their neighbours that remove `others`, into a `finally`.
std::vector<Edit> move_removal_to_finally(const Hook& hook, std::span<const Hook> others);
// Keeps the handle, and removes the hook when the rest of the function, or of the loop's body, is over.
std::vector<Edit> add_removal_in_finally(const Hook& hook, std::optional<Range> first_use);

}  // namespace torchleak
