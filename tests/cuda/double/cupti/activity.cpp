#include "tests/cuda/double/cupti/activity.h"

#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <cstring>
#include <mutex>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include "tests/cuda/double/faults.h"
#include "tests/cuda/double/forever.h"

namespace cuda_double {
namespace {

using Lock = std::unique_lock<std::mutex>;

struct Buffer {
  std::uint8_t* start = nullptr;
  std::size_t capacity = 0;
  std::size_t filled = 0;
};

struct Activity {
  std::mutex mutex;
  std::set<CUpti_ActivityKind> kinds;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  CUpti_TimestampCallbackFunc clock = nullptr;
  // More than one when threads asked the client at the same time.
  std::vector<Buffer> buffers;
  int deliveries = 0;
  std::condition_variable delivered;
  std::size_t records = 0;
  std::size_t dropped = 0;
};

Activity& activity() { return forever<Activity>(); }

// Memory4, MemoryPool3 and Kernel10 each append 8 bytes, which stay zero here.
std::size_t appended_bytes(CUpti_ActivityKind kind) {
  static const std::uint32_t version = [] {
    std::uint32_t number = 0;
    cuptiGetVersion(&number);
    return number;
  }();
  return version >= (kind == CUPTI_ACTIVITY_KIND_MEMORY2 ? 24 : 130000) ? 8 : 0;
}

void deliver_last_buffer(Lock& lock) {
  const Buffer buffer = activity().buffers.back();
  activity().buffers.pop_back();
  const auto complete = activity().complete;
  ++activity().deliveries;
  lock.unlock();
  complete(nullptr, 0, buffer.start, buffer.capacity, buffer.filled);
  lock.lock();
  --activity().deliveries;
  activity().delivered.notify_all();
}

// Gives null if the client has no room.
std::uint8_t* claim_room(Lock& lock, std::size_t bytes) {
  auto& buffers = activity().buffers;
  while (!buffers.empty() && buffers.back().capacity - buffers.back().filled < bytes)
    deliver_last_buffer(lock);
  if (buffers.empty()) {
    const auto request = activity().request;
    if (!request) return nullptr;
    Buffer buffer;
    std::size_t record_limit = 0;
    lock.unlock();
    request(&buffer.start, &buffer.capacity, &record_limit);
    lock.lock();
    if (!buffer.start || buffer.capacity < bytes || !activity().complete) return nullptr;
    buffers.push_back(buffer);
  }
  Buffer& buffer = buffers.back();
  return buffer.start + std::exchange(buffer.filled, buffer.filled + bytes);
}

std::uint64_t now() {
  const std::chrono::nanoseconds time = std::chrono::system_clock::now().time_since_epoch();
  return activity().clock ? activity().clock() : time.count();
}

void stamp(auto& fields) {
  fields.timestamp = now();
  fields.processId = getpid();
}

void stamp(CUpti_ActivityKernel9& kernel) {
  kernel.start = now();
  kernel.end = kernel.start + 1000;
}

// The real CUPTI has a thread of its own from then on, with the signal mask of its first client.
void start_worker() {
  static std::once_flag once;
  std::call_once(once, [] {
    std::thread([] {
      while (true) pause();
    }).detach();
  });
}

template <class Fields>
void write_fields(Fields fields) {
  const std::size_t bytes = sizeof fields + appended_bytes(fields.kind);
  Lock lock(activity().mutex);
  if (!activity().kinds.contains(fields.kind)) return;
  stamp(fields);
  const std::size_t number = ++activity().records;
  if (number == 3 && has_fault("damaged")) fields.kind = CUPTI_ACTIVITY_KIND_INVALID;
  std::uint8_t* room = number % 5 == 0 && has_fault("drops") ? nullptr : claim_room(lock, bytes);
  if (!room) {
    ++activity().dropped;
    return;
  }
  std::memset(room, 0, bytes);
  std::memcpy(room, &fields, sizeof fields);
}

}  // namespace

void write_record(const Record& record) {
  std::visit([](const auto& fields) { write_fields(fields); }, record);
}

void stop_activity() {
  const Lock lock(activity().mutex);
  activity().kinds.clear();
  activity().buffers.clear();
  activity().request = nullptr;
  activity().complete = nullptr;
}

}  // namespace cuda_double

using namespace cuda_double;

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  if (!request || !complete) return CUPTI_ERROR_INVALID_PARAMETER;
  const Lock lock(activity().mutex);
  activity().request = request;
  activity().complete = complete;
  start_worker();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
  if (!clock) return CUPTI_ERROR_INVALID_PARAMETER;
  const Lock lock(activity().mutex);
  activity().clock = clock;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  const Lock lock(activity().mutex);
  activity().kinds.insert(kind);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  const Lock lock(activity().mutex);
  activity().kinds.erase(kind);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
  Lock lock(activity().mutex);
  if (!activity().complete) return CUPTI_ERROR_INVALID_OPERATION;
  if (!(flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) && has_fault("late-records")) return CUPTI_SUCCESS;
  // Counted, since other threads may go on filling new buffers.
  for (auto left = activity().buffers.size(); left > 0 && !activity().buffers.empty(); --left) {
    deliver_last_buffer(lock);
  }
  activity().delivered.wait(lock, [] { return activity().deliveries == 0; });
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t, size_t* dropped) {
  if (!dropped) return CUPTI_ERROR_INVALID_PARAMETER;
  const Lock lock(activity().mutex);
  *dropped = std::exchange(activity().dropped, 0);
  return CUPTI_SUCCESS;
}
