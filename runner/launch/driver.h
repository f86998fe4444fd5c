// Asks this machine's CUDA driver whether it works, to explain a run in which CUDA never started.
#pragma once

#include <string>

namespace torchleak::runner {

// In plain words; empty if it works. It asks in a child process, since a broken driver can crash or hang.
std::string driver_fault();

}  // namespace torchleak::runner
