// Why a run could not be started, or its traces could not be read.
#pragma once

#include <stdexcept>

namespace torchleak::runner {

// Its message is shown to the user as it is.
struct RunError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace torchleak::runner
