// Why a run could not be started, or its traces could not be read.
#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>

namespace torchleak::runner {

// Its message is shown to the user as it is.
struct RunError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// "cannot create /tmp/x: Permission denied"
[[noreturn]] inline void throw_system_error(const std::string& action, int error = errno) {
  throw RunError("cannot " + action + ": " + std::generic_category().message(error));
}

}  // namespace torchleak::runner
