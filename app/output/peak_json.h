// The JSON of a peak and of a failed allocation. Its keys are a contract.
#pragma once

#include "app/output/measured_json.h"

namespace torchleak {

Json peak_json(const runner::Peak& peak);
Json failure_json(const runner::OutOfMemory& seen);

}  // namespace torchleak
