#include "tests/cuda/double/driver/timeline.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <thread>

#include "tests/cuda/double/driver/call.h"
#include "tests/cuda/double/driver/handles.h"

namespace cuda_double {
namespace {

struct QueuedCall {
  HostCall call;
  Point start;
  std::uint64_t position;
};

struct Timeline {
  Stream legacy{.id = 7};
  std::uint32_t last_id = 12;
  // By stream, the host calls that have not returned. Each queue has a thread, and is never empty.
  std::map<std::uint32_t, std::deque<QueuedCall>> backlog;
  std::condition_variable_any progress;
};

Timeline& timeline() { return forever<Timeline>(); }

std::uint64_t position_in(const Point& point, std::uint32_t stream) {
  const auto found = point.find(stream);
  return found == point.end() ? 0 : found->second;
}

void work_off(std::uint32_t stream) {
  std::unique_lock lock(driver_lock());
  auto& queue = timeline().backlog.at(stream);
  while (!queue.empty()) {
    wait_until(queue.front().start);
    const HostCall call = queue.front().call;
    lock.unlock();
    call.function(call.argument);
    lock.lock();
    queue.pop_front();
    timeline().progress.notify_all();
  }
  timeline().backlog.erase(stream);
}

}  // namespace

Stream* create_stream(unsigned flags) {
  return create(Stream{++timeline().last_id, (flags & CU_STREAM_NON_BLOCKING) == 0});
}

Stream* find_stream(CUstream handle) {
  if (!handle || handle == CU_STREAM_LEGACY) return &timeline().legacy;
  if (handle != CU_STREAM_PER_THREAD) return exists(handle) ? handle : nullptr;
  thread_local Stream* own = nullptr;
  if (!exists(own)) own = create_stream(CU_STREAM_DEFAULT);
  return own;
}

void drop_streams_and_events() {
  all<Stream>().clear();
  all<CUevent_st>().clear();
}

void merge(Point& point, const Point& other) {
  for (const auto& [stream, position] : other) point[stream] = std::max(point[stream], position);
}

const Point& advance(Stream& stream) {
  // With nothing lagging there is no order to keep, and clocks would grow with every stream ever made.
  if (timeline().backlog.empty()) {
    std::erase_if(stream.end, [&](const auto& entry) { return entry.first != stream.id; });
  } else if (&stream == &timeline().legacy) {
    for (const auto& [other, owner] : all<Stream>()) {
      if (other->follows_legacy_stream) merge(stream.end, other->end);
    }
  } else if (stream.follows_legacy_stream) {
    merge(stream.end, timeline().legacy.end);
  }
  ++stream.end[stream.id];
  return stream.end;
}

void enqueue(Stream& stream, HostCall call) {
  if (stream.capture) return stream.capture->calls.push_back(call);
  const Point start = advance(stream);
  auto& queue = timeline().backlog[stream.id];
  queue.push_back({call, start, ++stream.end[stream.id]});
  if (queue.size() == 1) std::thread(work_off, stream.id).detach();
}

Point end_of_all_work() {
  Point end;
  for (const auto& [stream, queue] : timeline().backlog) end[stream] = queue.back().position;
  return end;
}

bool comes_after(const Point& later, const Point& earlier) {
  return std::ranges::all_of(
      earlier, [&](const auto& entry) { return position_in(later, entry.first) >= entry.second; });
}

bool is_reached(const Point& point) {
  return std::ranges::all_of(timeline().backlog, [&](const auto& entry) {
    return entry.second.front().position > position_in(point, entry.first);
  });
}

void wait_until(const Point& point) {
  timeline().progress.wait(driver_lock(), [&] { return is_reached(point); });
}

}  // namespace cuda_double
