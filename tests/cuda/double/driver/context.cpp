// Initialization with its injection, the devices, and their one primary context.

#include <dlfcn.h>

#include <atomic>
#include <utility>

#include "tests/cuda/double/driver/call.h"
#include "tests/cuda/double/driver/memory.h"
#include "tests/cuda/double/driver/pool.h"
#include "tests/cuda/double/driver/timeline.h"
#include "tests/cuda/double/faults.h"
#include "tests/cuda/double/forever.h"

struct CUctx_st {
  std::atomic<bool> active;
  std::atomic<int> references;
};

namespace cuda_double {
namespace {

std::atomic<bool> initialized;
CUctx_st primary;
thread_local CUcontext current;

int device_count() { return has_fault("two-devices") ? 2 : 1; }
bool exists(CUdevice device) { return device >= 0 && device < device_count(); }

void inject() {
  const char* path =
      std::getenv("CUDA_INJECTION64_PATH");  // NOLINT(concurrency-mt-unsafe): set before the start.
  void* library = path && *path ? dlopen(path, RTLD_NOW) : nullptr;
  if (!library) return;
  if (void* entry = dlsym(library, "InitializeInjection")) reinterpret_cast<int (*)()>(entry)();
}

// As in the real driver, stream-ordered and virtual memory outlive the context.
CUresult destroy_context() {
  if (!primary.active) return CUDA_SUCCESS;
  const CUpti_ResourceData data{.context = &primary};
  raise_callback(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, &data);
  const std::lock_guard lock(driver_lock());
  primary.active = false;
  drop_allocations();
  drop_streams_and_events();
  return CUDA_SUCCESS;
}

CUresult reset(CUdevice device) { return exists(device) ? destroy_context() : CUDA_ERROR_INVALID_DEVICE; }

CUresult synchronize_context() {
  wait_until(end_of_all_work());
  shrink_pools();
  return CUDA_SUCCESS;
}

}  // namespace

CUcontext current_context() { return current; }

CUresult check(Needs needs) {
  if (needs == Needs::Nothing) return CUDA_SUCCESS;
  if (!initialized) return CUDA_ERROR_NOT_INITIALIZED;
  if (needs == Needs::Driver) return CUDA_SUCCESS;
  if (!current) return CUDA_ERROR_INVALID_CONTEXT;
  return primary.active ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

}  // namespace cuda_double

using namespace cuda_double;

CUresult cuInit(unsigned flags) {
  if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
  if (has_fault("no-device")) return CUDA_ERROR_NO_DEVICE;
  {
    // Other threads wait for the injection, which may itself call cuInit.
    const std::lock_guard lock(forever<std::recursive_mutex>());
    static bool injected = false;
    if (!std::exchange(injected, true)) inject();
    initialized = true;
  }
  return CALL(cuInit, flags).needs(Needs::Nothing).run([] { return CUDA_SUCCESS; });
}

CUresult cuDriverGetVersion(int* version) {
  return CALL(cuDriverGetVersion, version).needs(Needs::Nothing).run([&] {
    return give(version, CUDA_VERSION);
  });
}

CUresult cuGetErrorName(CUresult error, const char** name) {
  switch (error) {
    case CUDA_SUCCESS: return give(name, "CUDA_SUCCESS");
    case CUDA_ERROR_INVALID_VALUE: return give(name, "CUDA_ERROR_INVALID_VALUE");
    case CUDA_ERROR_OUT_OF_MEMORY: return give(name, "CUDA_ERROR_OUT_OF_MEMORY");
    case CUDA_ERROR_NOT_INITIALIZED: return give(name, "CUDA_ERROR_NOT_INITIALIZED");
    case CUDA_ERROR_NO_DEVICE: return give(name, "CUDA_ERROR_NO_DEVICE");
    case CUDA_ERROR_INVALID_CONTEXT: return give(name, "CUDA_ERROR_INVALID_CONTEXT");
    case CUDA_ERROR_INVALID_HANDLE: return give(name, "CUDA_ERROR_INVALID_HANDLE");
    case CUDA_ERROR_NOT_READY: return give(name, "CUDA_ERROR_NOT_READY");
    case CUDA_ERROR_NOT_SUPPORTED: return give(name, "CUDA_ERROR_NOT_SUPPORTED");
    default: return give(name, "CUDA_ERROR_UNKNOWN");
  }
}

CUresult cuGetErrorString(CUresult error, const char** text) { return cuGetErrorName(error, text); }

CUresult cuDeviceGetCount(int* count) {
  return CALL(cuDeviceGetCount, count).needs(Needs::Driver).run([&] { return give(count, device_count()); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return CALL(cuDeviceGet, device, ordinal).needs(Needs::Driver).run([&] {
    return exists(ordinal) ? give(device, ordinal) : CUDA_ERROR_INVALID_DEVICE;
  });
}

// Answers only questions about features.
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return CALL(cuDeviceGetAttribute, value, attribute, device).needs(Needs::Driver).run([&] {
    if (!exists(device)) return CUDA_ERROR_INVALID_DEVICE;
    return give(value, attribute == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED ||
                           attribute == CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED);
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return CALL(cuDevicePrimaryCtxRetain, context, device).needs(Needs::Driver).run([&] {
    if (!exists(device)) return CUDA_ERROR_INVALID_DEVICE;
    if (!context) return CUDA_ERROR_INVALID_VALUE;
    ++primary.references;
    primary.active = true;
    return give(context, &primary);
  });
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  return CALL(cuDevicePrimaryCtxRelease_v2, device).needs(Needs::Driver).run_unlocked([&] {
    if (!exists(device)) return CUDA_ERROR_INVALID_DEVICE;
    if (primary.references == 0) return CUDA_ERROR_INVALID_CONTEXT;
    return --primary.references == 0 ? destroy_context() : CUDA_SUCCESS;
  });
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device) {
  return CALL(cuDevicePrimaryCtxReset_v2, device).needs(Needs::Driver).run_unlocked([&] {
    return reset(device);
  });
}

// The runtime calls the first version.
#undef cuDevicePrimaryCtxReset
extern "C" CUresult cuDevicePrimaryCtxReset(CUdevice device) {
  return CALL(cuDevicePrimaryCtxReset, device).needs(Needs::Driver).run_unlocked([&] {
    return reset(device);
  });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* active) {
  return CALL(cuDevicePrimaryCtxGetState, device, flags, active).needs(Needs::Driver).run([&] {
    if (!exists(device)) return CUDA_ERROR_INVALID_DEVICE;
    give(flags, 0);
    return give(active, primary.active);
  });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return CALL(cuCtxSetCurrent, context).needs(Needs::Driver).run([&] {
    return !context || context == &primary ? give(&current, context) : CUDA_ERROR_INVALID_CONTEXT;
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return CALL(cuCtxGetCurrent, context).needs(Needs::Driver).run([&] { return give(context, current); });
}

CUresult cuCtxSynchronize() {
  return Call(CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize, "cuCtxSynchronize", nullptr).run(synchronize_context);
}

#if CUDA_VERSION >= 13000
CUresult cuCtxSynchronize_v2(CUcontext context) {
  return CALL(cuCtxSynchronize_v2, context)
      .needs(context ? Needs::Driver : Needs::Context)
      .run(synchronize_context);
}
#endif
