// Each target defines `try_input`, and this gives it the name that libFuzzer calls.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

void try_input(const std::string& bytes);

inline void require(bool holds) {
  if (!holds) std::abort();
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try_input(std::string(data, data + size));
  return 0;
}
