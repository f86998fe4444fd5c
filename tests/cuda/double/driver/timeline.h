// The order of work on streams. Only host functions take time. Call under the driver's lock.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <map>
#include <vector>

namespace cuda_double {

// A vector clock: for each stream's id, how much of its work comes before this point.
using Point = std::map<std::uint32_t, std::uint64_t>;

struct HostCall {
  CUhostFn function;
  void* argument;
};

}  // namespace cuda_double

struct CUgraph_st {
  std::vector<cuda_double::HostCall> calls;
  std::size_t allocated_bytes = 0;
};

struct CUstream_st {
  std::uint32_t id;
  bool follows_legacy_stream;
  cuda_double::Point end;
  CUgraph capture = nullptr;
};

struct CUevent_st {
  cuda_double::Point recorded;
};

namespace cuda_double {

using Stream = CUstream_st;

Stream* create_stream(unsigned flags);
// Also resolves the handles of the default streams. Gives null for an invalid handle.
Stream* find_stream(CUstream handle);
void drop_streams_and_events();

// Queues work that takes no time, and gives the point just after it.
const Point& advance(Stream& stream);
void enqueue(Stream& stream, HostCall call);
void merge(Point& point, const Point& other);

Point end_of_all_work();
bool comes_after(const Point& later, const Point& earlier);
bool is_reached(const Point& point);
// Drops the lock while it waits, so `point` must not belong to a stream or an event.
void wait_until(const Point& point);

}  // namespace cuda_double
