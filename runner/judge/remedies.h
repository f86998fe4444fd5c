// Says what to do about each kind of growth.
#pragma once

#include "runner/judge/process.h"

namespace torchleak::runner {

// Empty without growth.
std::string remedy_for(const Process& process);

}  // namespace torchleak::runner
