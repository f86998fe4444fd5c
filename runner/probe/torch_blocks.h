// Records what torch's libraries allocate for themselves, such as oneDNN's kernels and the profiler's events.
#pragma once

#include <cstddef>
#include <cstdint>

namespace torchleak::probe {

// `call` is the address in torch that asked for the block.
void record_for_torch(const void* block, size_t size, uint64_t call);

}  // namespace torchleak::probe
