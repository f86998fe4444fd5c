// Tells which library asked for a block, and by which native calls.
#pragma once

#include <array>
#include <cstdint>

namespace torchleak::probe {

// Addresses inside the calls, innermost first, padded with 0.
using NativeStack = std::array<uint64_t, 6>;

enum class Caller : uint8_t {
  // libc10, which allocates every CPU tensor.
  TensorAllocator,
  // The interpreter and the rest of torch.
  Framework,
  // The C and C++ runtimes and the probe, which allocate on behalf of their callers.
  Runtime,
  Extension,
};

struct Module {
  uint64_t begin = 0;
  uint64_t end = 0;
  // What to subtract from an address to find it in the file.
  uint64_t bias = 0;
  const char* path = "";
  Caller kind = Caller::Framework;
};

Module module_at(uint64_t address);
// The innermost run of extension frames. Empty unless only runtimes lie between it and the probe.
NativeStack extension_stack();

}  // namespace torchleak::probe
