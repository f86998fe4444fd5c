// Pools of stream-ordered memory. Call under the driver's lock.
#pragma once

#include "tests/cuda/double/driver/timeline.h"

namespace cuda_double {

// Frees in the order of `stream`, or at once if that is null. Says whether a pool held the address.
// The used bytes fall and the record is written now, even if the stream lags.
bool release_to_pool(CUdeviceptr address, Stream* stream);

// What a synchronize does to each pool above its release threshold.
void shrink_pools();

}  // namespace cuda_double
