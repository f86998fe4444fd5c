#include "tests/cuda/double/driver/memory.h"

#include <sys/mman.h>

#include <map>

#include "tests/cuda/double/driver/call.h"
#include "tests/cuda/double/driver/pool.h"
#include "tests/cuda/double/faults.h"
#include "tests/cuda/double/forever.h"

namespace cuda_double {
namespace {

constexpr auto device = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
constexpr auto managed = CUPTI_ACTIVITY_MEMORY_KIND_MANAGED;
constexpr auto pinned = CUPTI_ACTIVITY_MEMORY_KIND_PINNED;

struct Allocation {
  std::size_t bytes;
  CUpti_ActivityMemoryKind kind;
};
using Allocations = std::map<CUdeviceptr, Allocation>;

struct Memory {
  Allocations allocations;
  Allocations registered;
  std::size_t claimed_bytes = 0;
};

Memory& memory() { return forever<Memory>(); }

CUdeviceptr as_address(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

const Allocation* containing(const Allocations& allocations, CUdeviceptr address) {
  auto found = allocations.upper_bound(address);
  if (found == allocations.begin()) return nullptr;
  --found;
  return address < found->first + found->second.bytes ? &found->second : nullptr;
}

CUresult allocate(CUdeviceptr* address, std::size_t bytes, CUpti_ActivityMemoryKind kind) {
  if (!address || bytes == 0) return CUDA_ERROR_INVALID_VALUE;
  const CUdeviceptr start = map_pages(bytes);
  if (!start) return CUDA_ERROR_OUT_OF_MEMORY;
  memory().allocations[start] = {bytes, kind};
  report(memory_record(allocated, kind, start, bytes));
  return give(address, start);
}

CUresult allocate_pinned(void** pointer, std::size_t bytes) {
  if (!pointer) return CUDA_ERROR_INVALID_VALUE;
  if (bytes == 0) return give(pointer, nullptr);
  CUdeviceptr address = 0;
  const CUresult result = allocate(&address, bytes, pinned);
  return result == CUDA_SUCCESS ? give(pointer, reinterpret_cast<void*>(address)) : result;
}

CUresult release(CUdeviceptr address, bool from_host) {
  if (!address) return CUDA_SUCCESS;
  const auto found = memory().allocations.find(address);
  if (found == memory().allocations.end() || (found->second.kind == pinned) != from_host) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  report(memory_record(released, found->second.kind, address, found->second.bytes));
  unmap_pages(address, found->second.bytes);
  memory().allocations.erase(found);
  return CUDA_SUCCESS;
}

CUresult free_async(CUdeviceptr address, CUstream handle) {
  Stream* stream = find_stream(handle);
  if (!stream) return CUDA_ERROR_INVALID_HANDLE;
  return release_to_pool(address, stream) ? CUDA_SUCCESS : release(address, false);
}

}  // namespace

bool claim_capacity(std::size_t bytes) {
  if (bytes > device_bytes - memory().claimed_bytes) return false;
  memory().claimed_bytes += bytes;
  return true;
}

void return_capacity(std::size_t bytes) { memory().claimed_bytes -= bytes; }

CUdeviceptr map_pages(std::size_t bytes) {
  if (!claim_capacity(bytes)) return 0;
  // Shared, so that what a device holds does not count as the private memory of the process.
  void* pages =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages != MAP_FAILED) return as_address(pages);
  return_capacity(bytes);
  return 0;
}

void unmap_pages(CUdeviceptr address, std::size_t bytes) {
  munmap(reinterpret_cast<void*>(address), bytes);
  return_capacity(bytes);
}

CUpti_ActivityMemory3 memory_record(CUpti_ActivityMemoryOperationType operation,
                                    CUpti_ActivityMemoryKind kind, CUdeviceptr address, std::size_t bytes) {
  return {.kind = CUPTI_ACTIVITY_KIND_MEMORY2,
          .memoryOperationType = operation,
          .memoryKind = kind,
          .address = address,
          .bytes = operation == released && has_fault("bare-releases") ? 0 : bytes,
          .contextId = context_id,
          .streamId = CUPTI_INVALID_STREAM_ID};
}

void drop_allocations() {
  for (const auto& [address, allocation] : memory().allocations) unmap_pages(address, allocation.bytes);
  memory().allocations.clear();
  memory().registered.clear();
}

}  // namespace cuda_double

using namespace cuda_double;

CUresult cuMemAlloc_v2(CUdeviceptr* address, size_t bytes) {
  return CALL(cuMemAlloc_v2, address, bytes).run([&] { return allocate(address, bytes, device); });
}

CUresult cuMemAllocPitch_v2(CUdeviceptr* address, size_t* pitch, size_t width, size_t height,
                            unsigned element) {
  return CALL(cuMemAllocPitch_v2, address, pitch, width, height, element).run([&] {
    if (!pitch || height == 0 || (element != 4 && element != 8 && element != 16))
      return CUDA_ERROR_INVALID_VALUE;
    if (width > device_bytes / height) return CUDA_ERROR_OUT_OF_MEMORY;
    *pitch = round_up(width, 512);
    return allocate(address, *pitch * height, device);
  });
}

CUresult cuMemAllocManaged(CUdeviceptr* address, size_t bytes, unsigned flags) {
  return CALL(cuMemAllocManaged, address, bytes, flags).run([&] {
    return allocate(address, bytes, managed);
  });
}

// The real call may also synchronize. This one never does.
CUresult cuMemFree_v2(CUdeviceptr address) {
  return CALL(cuMemFree_v2, address).run([&] {
    return release_to_pool(address, nullptr) ? CUDA_SUCCESS : release(address, false);
  });
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return CALL(cuMemFreeAsync, address, stream).run([&] { return free_async(address, stream); });
}

extern "C" CUresult cuMemFreeAsync_ptsz(CUdeviceptr address, CUstream stream) {
  return CALL(cuMemFreeAsync_ptsz, address, stream).run([&] {
    return free_async(address, per_thread(stream));
  });
}

CUresult cuMemHostAlloc(void** pointer, size_t bytes, unsigned flags) {
  return CALL(cuMemHostAlloc, pointer, bytes, flags).run([&] { return allocate_pinned(pointer, bytes); });
}

CUresult cuMemAllocHost_v2(void** pointer, size_t bytes) {
  return CALL(cuMemAllocHost_v2, pointer, bytes).run([&] { return allocate_pinned(pointer, bytes); });
}

CUresult cuMemFreeHost(void* pointer) {
  return CALL(cuMemFreeHost, pointer).run([&] { return release(as_address(pointer), true); });
}

CUresult cuMemHostRegister_v2(void* pointer, size_t bytes, unsigned flags) {
  return CALL(cuMemHostRegister_v2, pointer, bytes, flags).run([&] {
    const CUdeviceptr address = as_address(pointer);
    if (!address || bytes == 0) return CUDA_ERROR_INVALID_VALUE;
    if (containing(memory().registered, address)) return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    memory().registered[address] = {bytes, pinned};
    report(memory_record(allocated, pinned, address, bytes));
    return CUDA_SUCCESS;
  });
}

CUresult cuMemHostUnregister(void* pointer) {
  return CALL(cuMemHostUnregister, pointer).run([&] {
    const auto entry = memory().registered.extract(as_address(pointer));
    if (!entry) return CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
    report(memory_record(released, pinned, entry.key(), entry.mapped().bytes));
    return CUDA_SUCCESS;
  });
}

CUresult cuMemGetInfo_v2(size_t* free, size_t* total) {
  return CALL(cuMemGetInfo_v2, free, total).run([&] {
    give(free, device_bytes - memory().claimed_bytes);
    give(total, device_bytes);
    return CUDA_SUCCESS;
  });
}

// Knows only the memory's type, and nothing of pools and mappings.
CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  return CALL(cuPointerGetAttribute, value, attribute, address).needs(Needs::Driver).run([&] {
    if (attribute != CU_POINTER_ATTRIBUTE_MEMORY_TYPE) return CUDA_ERROR_NOT_SUPPORTED;
    const Allocation* found = containing(memory().allocations, address);
    if (!found) found = containing(memory().registered, address);
    if (!found) return CUDA_ERROR_INVALID_VALUE;
    return give(static_cast<unsigned*>(value),
                found->kind == pinned ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
  });
}
