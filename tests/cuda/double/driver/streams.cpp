// The calls on streams and events.

#include "tests/cuda/double/driver/call.h"
#include "tests/cuda/double/driver/handles.h"
#include "tests/cuda/double/driver/pool.h"
#include "tests/cuda/double/driver/timeline.h"

using namespace cuda_double;

namespace {

CUresult query(const Point& point) { return is_reached(point) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY; }

CUresult synchronize(const Point& point) {
  wait_until(Point(point));
  shrink_pools();
  return CUDA_SUCCESS;
}

CUresult at_end_of(CUstream handle, CUresult (*action)(const Point&)) {
  Stream* stream = find_stream(handle);
  if (!stream) return CUDA_ERROR_INVALID_HANDLE;
  return stream->capture ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : action(advance(*stream));
}

CUresult record_event(CUevent event, CUstream handle) {
  Stream* stream = find_stream(handle);
  if (!stream || !exists(event)) return CUDA_ERROR_INVALID_HANDLE;
  event->recorded = advance(*stream);
  return CUDA_SUCCESS;
}

CUresult wait_for_event(CUstream handle, CUevent event) {
  Stream* stream = find_stream(handle);
  if (!stream || !exists(event)) return CUDA_ERROR_INVALID_HANDLE;
  merge(stream->end, event->recorded);
  return CUDA_SUCCESS;
}

}  // namespace

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return CALL(cuStreamCreate, stream, flags).run([&] {
    return stream ? give(stream, create_stream(flags)) : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int priority) {
  return CALL(cuStreamCreateWithPriority, stream, flags, priority).run([&] {
    return stream ? give(stream, create_stream(flags)) : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuStreamDestroy_v2(CUstream stream) {
  return CALL(cuStreamDestroy_v2, stream).run([&] {
    return destroy(stream) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
  });
}

CUresult cuStreamQuery(CUstream stream) {
  return CALL(cuStreamQuery, stream).run([&] { return at_end_of(stream, query); });
}

extern "C" CUresult cuStreamQuery_ptsz(CUstream stream) {
  return CALL(cuStreamQuery_ptsz, stream).run([&] { return at_end_of(per_thread(stream), query); });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return CALL(cuStreamSynchronize, stream).run([&] { return at_end_of(stream, synchronize); });
}

extern "C" CUresult cuStreamSynchronize_ptsz(CUstream stream) {
  return CALL(cuStreamSynchronize_ptsz, stream).run([&] {
    return at_end_of(per_thread(stream), synchronize);
  });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return CALL(cuStreamWaitEvent, stream, event, flags).run([&] { return wait_for_event(stream, event); });
}

extern "C" CUresult cuStreamWaitEvent_ptsz(CUstream stream, CUevent event, unsigned flags) {
  return CALL(cuStreamWaitEvent_ptsz, stream, event, flags).run([&] {
    return wait_for_event(per_thread(stream), event);
  });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return CALL(cuEventCreate, event, flags).run([&] {
    return event ? give(event, create<CUevent_st>()) : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuEventDestroy_v2(CUevent event) {
  return CALL(cuEventDestroy_v2, event).run([&] {
    return destroy(event) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
  });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return CALL(cuEventRecord, event, stream).run([&] { return record_event(event, stream); });
}

extern "C" CUresult cuEventRecord_ptsz(CUevent event, CUstream stream) {
  return CALL(cuEventRecord_ptsz, event, stream).run([&] { return record_event(event, per_thread(stream)); });
}

CUresult cuEventQuery(CUevent event) {
  return CALL(cuEventQuery, event).run([&] {
    return exists(event) ? query(event->recorded) : CUDA_ERROR_INVALID_HANDLE;
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return CALL(cuEventSynchronize, event).run([&] {
    return exists(event) ? synchronize(event->recorded) : CUDA_ERROR_INVALID_HANDLE;
  });
}
