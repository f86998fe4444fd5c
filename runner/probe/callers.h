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
  // The rest of torch, and the libraries that it computes with.
  Torch,
  // Also the loader, the tracing of CUDA, and code in no library.
  Interpreter,
  // The C and C++ runtimes and the probe, which allocate on behalf of their callers.
  Runtime,
  Extension,
};

inline bool is_torch(Caller kind) { return kind == Caller::TensorAllocator || kind == Caller::Torch; }

struct Module {
  uint64_t begin = 0;
  uint64_t end = 0;
  // What to subtract from an address to find it in the file.
  uint64_t bias = 0;
  const char* path = "";
  Caller kind = Caller::Interpreter;
};

Module module_at(uint64_t address);
// The innermost call from outside the runtimes, or 0.
uint64_t call_into_runtime();
// The innermost run of frames of extensions, or of torch. Empty unless only runtimes lie between it and here.
NativeStack stack_of(Caller kind);

}  // namespace torchleak::probe
