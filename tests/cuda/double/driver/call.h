// Runs the body of a driver call under the driver's one lock, between CUPTI's two callbacks.
#pragma once

#include <cstdint>
#include <mutex>

#include "tests/cuda/double/observer.h"

namespace cuda_double {

inline constexpr std::uint32_t context_id = 1;

enum class Needs : std::uint8_t { Nothing, Driver, Context };

// Guards all of the driver's state.
std::mutex& driver_lock();

// Whether the calling thread has what a call needs. Takes no lock.
CUresult check(Needs needs);
CUcontext current_context();

// Holds a record until the current call has dropped the lock.
void report(Record record);
void raise_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);

// Lives for one expression, as `parameters` does.
class Call {
 public:
  Call(CUpti_CallbackId id, const char* name, const void* parameters);

  Call& needs(Needs needs);
  Call& launches(const char* kernel);

  template <class Body>
  CUresult run(Body body) {
    return run_unlocked([&] {
      const std::lock_guard lock(driver_lock());
      return body();
    });
  }

  template <class Body>
  CUresult run_unlocked(Body body) {
    enter();
    const CUresult readiness = check(needs_);
    return leave(readiness == CUDA_SUCCESS ? body() : readiness);
  }

 private:
  void enter();
  CUresult leave(CUresult result);

  CUpti_CallbackId id_;
  Needs needs_ = Needs::Context;
  CUpti_CallbackData data_{};
  std::uint64_t correlation_data_ = 0;
};

template <class Parameters>
const void* address_of(const Parameters& parameters) {
  return &parameters;
}

template <class Value>
CUresult give(Value* destination, std::type_identity_t<Value> value) {
  if (!destination) return CUDA_ERROR_INVALID_VALUE;
  *destination = value;
  return CUDA_SUCCESS;
}

// The stream that a `_ptsz` call means.
inline CUstream per_thread(CUstream stream) { return stream ? stream : CU_STREAM_PER_THREAD; }

}  // namespace cuda_double

#define CALL(name, ...)                                    \
  cuda_double::Call(CUPTI_DRIVER_TRACE_CBID_##name, #name, \
                    cuda_double::address_of(name##_params{__VA_ARGS__}))
