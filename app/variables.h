// Reads the process's environment.
#pragma once

#include <cstdlib>
#include <string>

namespace torchleak {

// Empty if it is not set.
inline std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing here sets one
  return value != nullptr ? value : "";
}

}  // namespace torchleak
