// Runs Clang in workers that last as long as torchleak, so that its crash or hang costs one file.
#pragma once

#include "core/digest.h"
#include "frontends/cpp/wire.h"

namespace torchleak {

// Throws FileError, with the remedy if there is one. Safe from any thread. `while_waiting` is called a few
// times a second, and may throw to end the worker.
cpp::Answer lower_in_worker(const cpp::Request& request, const std::function<void()>& while_waiting);
// It changes with the worker, and with the variables that Clang reads.
Digest worker_identity();

}  // namespace torchleak
