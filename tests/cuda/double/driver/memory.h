// The device's memory: untouched host pages, and the records that describe them. Call under the driver's
// lock.
#pragma once

#include <cstddef>

#include "tests/cuda/double/observer.h"

namespace cuda_double {

inline constexpr std::size_t device_bytes = std::size_t{80} << 30;
inline constexpr std::size_t granularity = std::size_t{2} << 20;
inline constexpr std::size_t pool_granularity = std::size_t{32} << 20;

constexpr std::size_t round_up(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

// Counts bytes against the device's capacity.
bool claim_capacity(std::size_t bytes);
void return_capacity(std::size_t bytes);

// Claims capacity and maps it. Gives 0 when the device is full.
CUdeviceptr map_pages(std::size_t bytes);
void unmap_pages(CUdeviceptr address, std::size_t bytes);

inline constexpr auto allocated = CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION;
inline constexpr auto released = CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE;
CUpti_ActivityMemory3 memory_record(CUpti_ActivityMemoryOperationType operation,
                                    CUpti_ActivityMemoryKind kind, CUdeviceptr address, std::size_t bytes);

// Frees what the context owns, and leaves no records.
void drop_allocations();

}  // namespace cuda_double
