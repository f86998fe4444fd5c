// Says where unused memory can be released, and how. Nothing here is escaped.
#pragma once

#include "runner/peak/unused.h"

namespace torchleak {

std::string advice_for(const runner::Unused& unused);

}  // namespace torchleak
