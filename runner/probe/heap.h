// The part of the heap's figures that malloc does not know of.
#pragma once

#include <atomic>
#include <cstdint>

namespace torchleak::probe {

// Recorded tensors from an allocator of torch's own.
inline std::atomic<uint64_t> tensor_bytes_beside_malloc = 0;

}  // namespace torchleak::probe
