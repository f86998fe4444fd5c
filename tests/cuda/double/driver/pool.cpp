#include "tests/cuda/double/driver/pool.h"

#include <algorithm>
#include <set>
#include <utility>

#include "tests/cuda/double/driver/call.h"
#include "tests/cuda/double/driver/handles.h"
#include "tests/cuda/double/driver/memory.h"
#include "tests/cuda/double/driver/reserve.h"
#include "tests/cuda/double/forever.h"

struct CUmemPoolHandle_st {
  cuda_double::Reserve reserve;
  cuuint64_t release_threshold = 0;
  cuuint64_t most_reserved = 0;
  cuuint64_t most_used = 0;
  // Its record of creation comes with its first use.
  bool is_announced = false;
  // A destroyed pool stays until its last block is freed.
  bool destroyed = false;
};

namespace cuda_double {
namespace {

using Pool = CUmemPoolHandle_st;

Pool* default_pool_if_made = nullptr;

bool is_usable(Pool* pool) { return exists(pool) && !pool->destroyed; }

// Those that captured calls made. They leave no records, and the driver keeps their memory.
std::set<CUdeviceptr>& graph_blocks() { return forever<std::set<CUdeviceptr>>(); }

CUpti_ActivityMemoryPool2 pool_record(CUpti_ActivityMemoryPoolOperationType operation, const Pool& pool,
                                      std::size_t kept = 0) {
  return {.kind = CUPTI_ACTIVITY_KIND_MEMORY_POOL,
          .memoryPoolOperationType = operation,
          .memoryPoolType = CUPTI_ACTIVITY_MEMORY_POOL_TYPE_LOCAL,
          .minBytesToKeep = kept,
          .address = reinterpret_cast<std::uint64_t>(&pool),
          .size = pool.reserve.reserved_bytes(),
          .releaseThreshold = pool.release_threshold,
          .utilizedSize = pool.reserve.used_bytes()};
}

void announce(Pool& pool) {
  if (std::exchange(pool.is_announced, true)) return;
  auto record = pool_record(CUPTI_ACTIVITY_MEMORY_POOL_OPERATION_TYPE_CREATED, pool);
  record.size = pool_granularity;
  report(record);
}

void report_block(CUpti_ActivityMemoryOperationType operation, const Pool& pool, CUdeviceptr address,
                  std::size_t bytes, const Stream* stream) {
  auto record = memory_record(operation, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE, address, bytes);
  record.isAsync = stream != nullptr;
  if (stream) record.streamId = stream->id;
  record.memoryPoolConfig.memoryPoolType = CUPTI_ACTIVITY_MEMORY_POOL_TYPE_LOCAL;
  record.memoryPoolConfig.address = reinterpret_cast<std::uint64_t>(&pool);
  record.memoryPoolConfig.releaseThreshold = pool.release_threshold;
  record.memoryPoolConfig.pool.size = pool.reserve.reserved_bytes();
  // A release's record still counts its block, though the pool no longer does.
  record.memoryPoolConfig.utilizedSize = pool.reserve.used_bytes() + (operation == released ? bytes : 0);
  report(record);
}

Pool* default_pool() {
  if (!default_pool_if_made) default_pool_if_made = create<Pool>();
  return default_pool_if_made;
}

void trim(Pool& pool, std::size_t kept) {
  if (pool.reserve.shrink_to(kept) && !pool.destroyed) {
    report(pool_record(CUPTI_ACTIVITY_MEMORY_POOL_OPERATION_TYPE_TRIMMED, pool, kept));
  }
}

CUresult allocate_in_graph(CUdeviceptr* address, std::size_t bytes, CUgraph graph) {
  const CUdeviceptr start = map_pages(bytes);
  if (!start) return CUDA_ERROR_OUT_OF_MEMORY;
  graph_blocks().insert(start);
  graph->allocated_bytes += bytes;
  return give(address, start);
}

CUresult allocate(CUdeviceptr* address, std::size_t bytes, Pool* pool, CUstream handle) {
  Stream* stream = find_stream(handle);
  if (!stream) return CUDA_ERROR_INVALID_HANDLE;
  if (!address || !is_usable(pool)) return CUDA_ERROR_INVALID_VALUE;
  if (bytes == 0) return give(address, 0);
  announce(*pool);
  if (stream->capture) return allocate_in_graph(address, bytes, stream->capture);
  const CUdeviceptr start = pool->reserve.take(bytes, advance(*stream));
  if (!start) return CUDA_ERROR_OUT_OF_MEMORY;
  pool->most_reserved = std::max(pool->most_reserved, pool->reserve.reserved_bytes());
  pool->most_used = std::max(pool->most_used, pool->reserve.used_bytes());
  report_block(allocated, *pool, start, bytes, stream);
  return give(address, start);
}

}  // namespace

bool release_to_pool(CUdeviceptr address, Stream* stream) {
  if (graph_blocks().erase(address) != 0) return true;
  const Point when = stream ? advance(*stream) : Point();
  for (const auto& [pool, owner] : all<Pool>()) {
    if (const auto bytes = pool->reserve.put_back(address, when)) {
      report_block(released, *pool, address, *bytes, stream);
      return true;
    }
  }
  return false;
}

void shrink_pools() {
  for (const auto& [pool, owner] : all<Pool>()) trim(*pool, pool->destroyed ? 0 : pool->release_threshold);
  std::erase_if(all<Pool>(), [](const auto& entry) {
    return entry.first->destroyed && entry.first->reserve.reserved_bytes() == 0;
  });
}

}  // namespace cuda_double

using namespace cuda_double;

CUresult cuMemAllocAsync(CUdeviceptr* address, size_t bytes, CUstream stream) {
  return CALL(cuMemAllocAsync, address, bytes, stream).run([&] {
    return allocate(address, bytes, default_pool(), stream);
  });
}

extern "C" CUresult cuMemAllocAsync_ptsz(CUdeviceptr* address, size_t bytes, CUstream stream) {
  return CALL(cuMemAllocAsync_ptsz, address, bytes, stream).run([&] {
    return allocate(address, bytes, default_pool(), per_thread(stream));
  });
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, size_t bytes, CUmemoryPool pool, CUstream stream) {
  return CALL(cuMemAllocFromPoolAsync, address, bytes, pool, stream).run([&] {
    return allocate(address, bytes, pool, stream);
  });
}

extern "C" CUresult cuMemAllocFromPoolAsync_ptsz(CUdeviceptr* address, size_t bytes, CUmemoryPool pool,
                                                 CUstream stream) {
  return CALL(cuMemAllocFromPoolAsync_ptsz, address, bytes, pool, stream).run([&] {
    return allocate(address, bytes, pool, per_thread(stream));
  });
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool* pool, CUdevice device) {
  return CALL(cuDeviceGetDefaultMemPool, pool, device).needs(Needs::Driver).run([&] {
    return device == 0 ? give(pool, default_pool()) : CUDA_ERROR_INVALID_DEVICE;
  });
}

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
  return CALL(cuMemPoolCreate, pool, properties).needs(Needs::Driver).run([&] {
    return pool && properties ? give(pool, create<Pool>()) : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuMemPoolDestroy(CUmemoryPool pool) {
  return CALL(cuMemPoolDestroy, pool).needs(Needs::Driver).run([&] {
    if (!is_usable(pool) || pool == default_pool_if_made) return CUDA_ERROR_INVALID_VALUE;
    report(pool_record(CUPTI_ACTIVITY_MEMORY_POOL_OPERATION_TYPE_DESTROYED, *pool));
    pool->destroyed = true;
    trim(*pool, 0);
    if (pool->reserve.reserved_bytes() == 0) destroy(pool);
    return CUDA_SUCCESS;
  });
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t kept) {
  return CALL(cuMemPoolTrimTo, pool, kept).needs(Needs::Driver).run([&] {
    if (!is_usable(pool)) return CUDA_ERROR_INVALID_VALUE;
    trim(*pool, kept);
    return CUDA_SUCCESS;
  });
}

// The reuse policies are accepted, and change nothing.
CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
  return CALL(cuMemPoolSetAttribute, pool, attribute, value).needs(Needs::Driver).run([&] {
    if (!is_usable(pool) || !value) return CUDA_ERROR_INVALID_VALUE;
    switch (attribute) {
      case CU_MEMPOOL_ATTR_RELEASE_THRESHOLD:
        return give(&pool->release_threshold, *static_cast<cuuint64_t*>(value));
      case CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH:
        return give(&pool->most_reserved, pool->reserve.reserved_bytes());
      case CU_MEMPOOL_ATTR_USED_MEM_HIGH: return give(&pool->most_used, pool->reserve.used_bytes());
      case CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT:
      case CU_MEMPOOL_ATTR_USED_MEM_CURRENT: return CUDA_ERROR_INVALID_VALUE;
      default: return CUDA_SUCCESS;
    }
  });
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
  return CALL(cuMemPoolGetAttribute, pool, attribute, value).needs(Needs::Driver).run([&] {
    if (!is_usable(pool)) return CUDA_ERROR_INVALID_VALUE;
    auto* bytes = static_cast<cuuint64_t*>(value);
    switch (attribute) {
      case CU_MEMPOOL_ATTR_RELEASE_THRESHOLD: return give(bytes, pool->release_threshold);
      case CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT: return give(bytes, pool->reserve.reserved_bytes());
      case CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH: return give(bytes, pool->most_reserved);
      case CU_MEMPOOL_ATTR_USED_MEM_CURRENT: return give(bytes, pool->reserve.used_bytes());
      case CU_MEMPOOL_ATTR_USED_MEM_HIGH: return give(bytes, pool->most_used);
      default:
        return give(static_cast<int*>(value), attribute != CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES);
    }
  });
}
