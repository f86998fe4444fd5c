// Starting CUDA, errors, and the description of a device.

#include <dlfcn.h>

#include <atomic>
#include <cstring>
#include <string>
#include <utility>

#include "tests/cuda/double/runtime/forward.h"

// The real runtime calls the first version, which the header hides.
#undef cuDevicePrimaryCtxReset
extern "C" CUresult cuDevicePrimaryCtxReset(CUdevice device);

namespace cuda_double {
namespace {

thread_local cudaError_t last_error = cudaSuccess;
thread_local CUdevice current_device = 0;
// Counts resets, after which each thread must start the context again.
std::atomic<int> generation = 1;

// An A100, for which torch has kernels and takes no path that needs a newer driver feature.
cudaDeviceProp describe_device() {
  cudaDeviceProp device{};
  std::strcpy(device.name, "Test double");
  device.major = 8;
  device.totalGlobalMem = std::size_t{80} << 30;
  device.multiProcessorCount = 108;
  device.warpSize = 32;
  device.maxThreadsPerBlock = device.maxThreadsDim[0] = device.maxThreadsDim[1] = 1024;
  device.maxThreadsDim[2] = 64;
  device.maxThreadsPerMultiProcessor = 2048;
  device.maxBlocksPerMultiProcessor = 32;
  device.maxGridSize[0] = 0x7fffffff;
  device.maxGridSize[1] = device.maxGridSize[2] = 65535;
  device.regsPerBlock = device.regsPerMultiprocessor = 65536;
  device.sharedMemPerBlock = 49152;
  device.sharedMemPerBlockOptin = device.sharedMemPerMultiprocessor = 166912;
  device.l2CacheSize = 40 << 20;
  device.unifiedAddressing = device.managedMemory = device.memoryPoolsSupported = 1;
  return device;
}

CUresult not_supported() { return CUDA_ERROR_NOT_SUPPORTED; }

}  // namespace

CUresult start_driver() {
  static const CUresult result = cuInit(0);
  return result;
}

CUresult start_context() {
  thread_local int started_in = 0;
  if (started_in == generation) return CUDA_SUCCESS;
  CUcontext context = nullptr;
  CUresult result = start_driver();
  if (result == CUDA_SUCCESS) result = cuDevicePrimaryCtxRetain(&context, 0);
  if (result == CUDA_SUCCESS) result = cuCtxSetCurrent(context);
  if (result == CUDA_SUCCESS) started_in = generation;
  return result;
}

cudaError_t finish(CUresult result) {
  const auto error = static_cast<cudaError_t>(result);
  if (error != cudaSuccess && error != cudaErrorNotReady) last_error = error;
  return error;
}

}  // namespace cuda_double

using namespace cuda_double;

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error; }
cudaError_t cudaDriverGetVersion(int* version) { return finish(cuDriverGetVersion(version)); }
cudaError_t cudaDeviceSynchronize() { return forward(cuCtxSynchronize); }

cudaError_t cudaGetDeviceCount(int* count) {
  return finish(start_driver() == CUDA_SUCCESS ? cuDeviceGetCount(count) : start_driver());
}

cudaError_t cudaGetDevice(int* device) {
  return finish(start_driver() == CUDA_SUCCESS ? cuDeviceGet(device, current_device) : start_driver());
}

cudaError_t cudaSetDevice(int device) {
  CUresult result = start_context();
  if (result == CUDA_SUCCESS) result = cuDeviceGet(&current_device, device);
  return finish(result);
}

cudaError_t cudaDeviceReset() {
  const cudaError_t error = forward(cuDevicePrimaryCtxReset, 0);
  ++generation;
  return error;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) {
  return answer(properties, describe_device());
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
  const cudaDeviceProp device = describe_device();
  switch (attribute) {
    case cudaDevAttrComputeCapabilityMajor: return answer(value, device.major);
    case cudaDevAttrMultiProcessorCount: return answer(value, device.multiProcessorCount);
    case cudaDevAttrWarpSize: return answer(value, device.warpSize);
    case cudaDevAttrMaxThreadsPerBlock: return answer(value, device.maxThreadsPerBlock);
    case cudaDevAttrMaxGridDimX: return answer(value, device.maxGridSize[0]);
    case cudaDevAttrMaxSharedMemoryPerBlock: return answer(value, static_cast<int>(device.sharedMemPerBlock));
    case cudaDevAttrMemoryPoolsSupported: return answer(value, device.memoryPoolsSupported);
    default: return answer(value, 0);
  }
}

// torch asks for many entry points at once and insists on each, so a missing one fails only when it is
// called.
cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned, unsigned long long,
                                             cudaDriverEntryPointQueryResult* status) {
  void* found = dlsym(RTLD_DEFAULT, name);
  if (!found) found = dlsym(RTLD_DEFAULT, (std::string(name) + "_v2").c_str());
  answer(function, found ? found : reinterpret_cast<void*>(not_supported));
  return answer(status, cudaDriverEntryPointSuccess);
}
