// Runs the Clang worker, so that its crash or hang costs one file.
#pragma once

#include <filesystem>

#include "frontends/cpp/wire.h"

namespace torchleak {

// Throws FileError, with the remedy if there is one. Safe from any thread.
ir::File lower_in_worker(const cpp::Request& request);

}  // namespace torchleak
