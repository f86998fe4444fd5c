// Counts the tensors on a GPU, which torch's caching allocator hides from the driver and so from CUPTI.
#pragma once

#include <cstddef>

namespace torchleak::probe {

// A block that torch took from the driver is a tensor if torch is not caching. Says whether it was counted.
bool offer_device_block(const void* block, size_t size, bool is_ordered);
// The driver has refused a block. Says whether that is seen to, or is left to the caller to record.
bool offer_device_failure(size_t size, bool is_torch, bool is_ordered);
// A CUDA graph's replay counts as one allocation, of the tensor bytes that its capture took and gave back.
void note_replay(size_t bytes);

}  // namespace torchleak::probe
