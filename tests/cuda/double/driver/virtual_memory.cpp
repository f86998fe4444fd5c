// Address ranges, physical memory and the mappings between them. Two mappings of one handle share no
// contents.

#include <sys/mman.h>

#include <map>

#include "tests/cuda/double/driver/call.h"
#include "tests/cuda/double/driver/memory.h"
#include "tests/cuda/double/faults.h"
#include "tests/cuda/double/forever.h"

using namespace cuda_double;

namespace {

using Handle = CUmemGenericAllocationHandle;

struct Physical {
  std::size_t bytes;
  int references = 1;
  int mappings = 0;
};

struct Mapping {
  std::size_t bytes;
  Handle handle;
};

struct Range {
  std::size_t bytes;
};

struct VirtualMemory {
  std::map<CUdeviceptr, Range> ranges;
  std::map<CUdeviceptr, Mapping> mappings;
  std::map<Handle, Physical> handles;
  Handle last_handle = 0x1000;
};

VirtualMemory& state() { return forever<VirtualMemory>(); }

bool is_granular(std::size_t bytes) { return bytes != 0 && bytes % granularity == 0; }

// The last entry that overlaps the given bytes, or null.
template <class Entries>
const Entries::value_type* overlapping(const Entries& entries, CUdeviceptr address, std::size_t bytes) {
  auto found = entries.lower_bound(address + bytes);
  if (found == entries.begin()) return nullptr;
  --found;
  return found->first + found->second.bytes > address ? &*found : nullptr;
}

// Whether the given bytes are exactly a run of whole mappings.
bool is_mapped(CUdeviceptr address, std::size_t bytes) {
  CUdeviceptr next = address;
  while (next < address + bytes && state().mappings.contains(next)) next += state().mappings[next].bytes;
  return bytes != 0 && next == address + bytes;
}

void free_if_unused(Handle handle) {
  const Physical& physical = state().handles.at(handle);
  if (physical.references > 0 || physical.mappings > 0) return;
  return_capacity(physical.bytes);
  state().handles.erase(handle);
}

Physical* find_physical(Handle handle) {
  const auto found = state().handles.find(handle);
  return found != state().handles.end() && found->second.references > 0 ? &found->second : nullptr;
}

void report_mapping(CUpti_ActivityMemoryOperationType operation, CUdeviceptr address, std::size_t bytes) {
  if (!has_fault("records-for-mappings")) return;
  report(memory_record(operation, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE, address, bytes));
}

}  // namespace

CUresult cuMemGetAllocationGranularity(size_t* bytes, const CUmemAllocationProp* properties,
                                       CUmemAllocationGranularity_flags option) {
  return CALL(cuMemGetAllocationGranularity, bytes, properties, option).needs(Needs::Driver).run([&] {
    return give(bytes, granularity);
  });
}

CUresult cuMemAddressReserve(CUdeviceptr* address, size_t bytes, size_t alignment, CUdeviceptr hint,
                             unsigned long long flags) {
  return CALL(cuMemAddressReserve, address, bytes, alignment, hint, flags).needs(Needs::Driver).run([&] {
    if (!address || !is_granular(bytes)) return CUDA_ERROR_INVALID_VALUE;
    void* pages = mmap(nullptr, bytes, PROT_NONE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED) return CUDA_ERROR_OUT_OF_MEMORY;
    *address = reinterpret_cast<CUdeviceptr>(pages);
    state().ranges[*address] = {bytes};
    return CUDA_SUCCESS;
  });
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t bytes) {
  return CALL(cuMemAddressFree, address, bytes).needs(Needs::Driver).run([&] {
    const auto found = state().ranges.find(address);
    if (found == state().ranges.end() || found->second.bytes != bytes) return CUDA_ERROR_INVALID_VALUE;
    if (overlapping(state().mappings, address, bytes)) return CUDA_ERROR_INVALID_VALUE;
    munmap(reinterpret_cast<void*>(address), bytes);
    state().ranges.erase(found);
    return CUDA_SUCCESS;
  });
}

CUresult cuMemCreate(Handle* handle, size_t bytes, const CUmemAllocationProp* properties,
                     unsigned long long flags) {
  return CALL(cuMemCreate, handle, bytes, properties, flags).needs(Needs::Driver).run([&] {
    if (!handle || !properties || !is_granular(bytes)) return CUDA_ERROR_INVALID_VALUE;
    if (!claim_capacity(bytes)) return CUDA_ERROR_OUT_OF_MEMORY;
    *handle = ++state().last_handle;
    state().handles[*handle] = {bytes};
    return CUDA_SUCCESS;
  });
}

CUresult cuMemRetainAllocationHandle(Handle* handle, void* pointer) {
  return CALL(cuMemRetainAllocationHandle, handle, pointer).needs(Needs::Driver).run([&] {
    const auto* mapping = overlapping(state().mappings, reinterpret_cast<CUdeviceptr>(pointer), 1);
    if (!handle || !mapping) return CUDA_ERROR_INVALID_VALUE;
    ++state().handles.at(mapping->second.handle).references;
    return give(handle, mapping->second.handle);
  });
}

CUresult cuMemRelease(Handle handle) {
  return CALL(cuMemRelease, handle).needs(Needs::Driver).run([&] {
    Physical* physical = find_physical(handle);
    if (!physical) return CUDA_ERROR_INVALID_VALUE;
    --physical->references;
    free_if_unused(handle);
    return CUDA_SUCCESS;
  });
}

CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t offset, Handle handle, unsigned long long flags) {
  return CALL(cuMemMap, address, bytes, offset, handle, flags).needs(Needs::Driver).run([&] {
    Physical* physical = find_physical(handle);
    if (!physical || offset != 0 || !is_granular(bytes) || bytes > physical->bytes)
      return CUDA_ERROR_INVALID_VALUE;
    const auto* range = overlapping(state().ranges, address, 1);
    if (!range || address + bytes > range->first + range->second.bytes) return CUDA_ERROR_INVALID_VALUE;
    if (overlapping(state().mappings, address, bytes)) return CUDA_ERROR_INVALID_VALUE;
    ++physical->mappings;
    state().mappings[address] = {bytes, handle};
    report_mapping(allocated, address, bytes);
    return CUDA_SUCCESS;
  });
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t bytes, const CUmemAccessDesc* access, size_t count) {
  return CALL(cuMemSetAccess, address, bytes, access, count).needs(Needs::Driver).run([&] {
    if (!access || !is_mapped(address, bytes)) return CUDA_ERROR_INVALID_VALUE;
    const int status = mprotect(reinterpret_cast<void*>(address), bytes, PROT_READ | PROT_WRITE);
    return status == 0 ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
  });
}

// One call may remove several neighbouring mappings, as torch's expandable segments do.
CUresult cuMemUnmap(CUdeviceptr address, size_t bytes) {
  return CALL(cuMemUnmap, address, bytes).needs(Needs::Driver).run([&] {
    if (!is_mapped(address, bytes)) return CUDA_ERROR_INVALID_VALUE;
    for (CUdeviceptr next = address; next < address + bytes;) {
      const Mapping mapping = state().mappings.extract(next).mapped();
      report_mapping(released, next, mapping.bytes);
      --state().handles.at(mapping.handle).mappings;
      free_if_unused(mapping.handle);
      next += mapping.bytes;
    }
    madvise(reinterpret_cast<void*>(address), bytes, MADV_DONTNEED);
    mprotect(reinterpret_cast<void*>(address), bytes, PROT_NONE);
    return CUDA_SUCCESS;
  });
}
