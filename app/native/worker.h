// Runs the Clang worker, so that its crash or hang costs one file.
#pragma once

#include "core/digest.h"
#include "frontends/cpp/wire.h"

namespace torchleak {

// Throws FileError, with the remedy if there is one. Safe from any thread.
cpp::Answer lower_in_worker(const cpp::Request& request);
// It changes with the worker, and with the variables that Clang reads.
Digest worker_identity();

}  // namespace torchleak
