// Keeps what torchleak writes off the user's own files.
#pragma once

#include "app/options.h"

namespace torchleak {

// For every flag that writes, before any work is done. Throws UsageError.
void require_safe_destinations(const CheckOptions& checking, const RunOptions& running);

}  // namespace torchleak
