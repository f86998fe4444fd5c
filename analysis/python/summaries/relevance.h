// Which functions are worth a run of their own.
#pragma once

#include "analysis/python/summaries/summaries.h"

namespace torchleak {

// It can reach both a holder and something of torch's. `code` is open.
bool can_leak(const Code& code, const Knowledge& knowledge);

}  // namespace torchleak
