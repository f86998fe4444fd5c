// What a hook piles up. The rules that could report it share this, so that only one of them does.
#pragma once

#include "checks/check.h"

namespace torchleak {

// The way to the tensor that each run of a hook adds, if the growth is one for hook-accumulates.
std::optional<Path> collected_by_hook(const RuleContext& it, const Growth& growth);

}  // namespace torchleak
