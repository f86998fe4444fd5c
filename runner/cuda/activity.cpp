#include "runner/cuda/activity.h"

#include <sys/mman.h>

#include <mutex>
#include <optional>
#include <set>

namespace torchleak::cuda {
namespace {

constexpr size_t kBufferBytes = size_t{1} << 18U;

// Later versions only append fields, so these two describe the records of CUDA 12 and 13 alike.
using Memory = CUpti_ActivityMemory3;
using Pool = CUpti_ActivityMemoryPool2;

struct Lender {
  const Cupti& cupti;
  void (*deliver)(const Delivery&);
  std::mutex mutex;
  std::set<uint8_t*> buffers;
};

// Never destroyed: CUPTI's threads outlive static objects.
Lender* lender = nullptr;

std::optional<MemoryRecord> decode(const Memory& record) {
  const CUpti_ActivityMemoryKind kind = record.memoryKind;
  // The others are modules' variables, arrays and pageable memory.
  if (kind != CUPTI_ACTIVITY_MEMORY_KIND_DEVICE && kind != CUPTI_ACTIVITY_MEMORY_KIND_MANAGED &&
      kind != CUPTI_ACTIVITY_MEMORY_KIND_PINNED)
    return std::nullopt;
  const auto& pool = record.memoryPoolConfig;
  return MemoryRecord{
      .address = record.address,
      .is_allocation = record.memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION,
      .is_release = record.memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE,
      // An imported pool has a process's id in the place of its size.
      .has_pool = record.isAsync != 0 && pool.memoryPoolType == CUPTI_ACTIVITY_MEMORY_POOL_TYPE_LOCAL,
      .pool = {uint64_t{pool.address}, uint32_t{record.deviceId}},
      .pool_bytes = pool.pool.size};
}

std::optional<MemoryRecord> decode(const Pool& record) {
  if (record.memoryPoolType != CUPTI_ACTIVITY_MEMORY_POOL_TYPE_LOCAL) return std::nullopt;
  const bool is_gone = record.memoryPoolOperationType == CUPTI_ACTIVITY_MEMORY_POOL_OPERATION_TYPE_DESTROYED;
  return MemoryRecord{.has_pool = true,
                      .pool = {uint64_t{record.address}, uint32_t{record.deviceId}},
                      .pool_bytes = is_gone ? 0 : record.size};
}

// It stops at an unfinished or damaged record. The cross-check then misses what followed.
std::vector<MemoryRecord> decode(uint8_t* buffer, size_t filled) {
  std::vector<MemoryRecord> records;
  CUpti_Activity* record = nullptr;
  while (filled > 0 && lender->cupti.next_record(buffer, filled, &record) == CUPTI_SUCCESS) {
    std::optional<MemoryRecord> decoded;
    if (record->kind == CUPTI_ACTIVITY_KIND_MEMORY2) decoded = decode(*reinterpret_cast<Memory*>(record));
    if (record->kind == CUPTI_ACTIVITY_KIND_MEMORY_POOL) decoded = decode(*reinterpret_cast<Pool*>(record));
    if (decoded) records.push_back(*decoded);
  }
  return records;
}

// Mapped directly, so that the heap that the host probe measures is the program's.
void CUPTIAPI lend(uint8_t** buffer, size_t* size, size_t* max_records) noexcept {
  *buffer = nullptr;
  *size = *max_records = 0;
  void* memory = mmap(nullptr, kBufferBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return;
  try {
    const std::scoped_lock lock(lender->mutex);
    *buffer = *lender->buffers.insert(static_cast<uint8_t*>(memory)).first;
    *size = kBufferBytes;
  } catch (const std::exception&) {
    // CUPTI counts the records that it then drops.
    munmap(memory, kBufferBytes);
  }
}

bool take_back(uint8_t* buffer) {
  const std::scoped_lock lock(lender->mutex);
  return lender->buffers.erase(buffer) > 0;
}

void CUPTIAPI receive(CUcontext context, uint32_t stream, uint8_t* buffer, size_t, size_t filled) noexcept {
  // Another client may have lent it, before this one registered.
  if (!take_back(buffer)) return;
  Delivery delivery;
  lender->cupti.count_dropped(context, stream, &delivery.dropped);
  try {
    delivery.records = decode(buffer, filled);
  } catch (const std::exception&) {
    ++delivery.dropped;
  }
  munmap(buffer, kBufferBytes);
  lender->deliver(delivery);
}

}  // namespace

void start_activity(const Cupti& cupti, void (*deliver)(const Delivery&)) {
  lender = new Lender{cupti, deliver};
  require(cupti.register_buffers(lend, receive), "take buffers");
  require(cupti.enable_activity(CUPTI_ACTIVITY_KIND_MEMORY2), "record allocations");
  require(cupti.enable_activity(CUPTI_ACTIVITY_KIND_MEMORY_POOL), "record pools");
}

void stop_activity(const Cupti& cupti) {
  if (lender == nullptr) return;
  cupti.disable_activity(CUPTI_ACTIVITY_KIND_MEMORY2);
  cupti.disable_activity(CUPTI_ACTIVITY_KIND_MEMORY_POOL);
  cupti.flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

}  // namespace torchleak::cuda
