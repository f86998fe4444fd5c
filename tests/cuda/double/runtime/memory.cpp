// The runtime's memory calls. Copies and fills are real, and happen at once even on a stream that lags.

#include <cstring>

#include "tests/cuda/double/runtime/forward.h"

using namespace cuda_double;

namespace {

CUdeviceptr as_address(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }
CUdeviceptr* as_result(void** pointer) { return reinterpret_cast<CUdeviceptr*>(pointer); }

}  // namespace

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  return bytes == 0 ? answer(pointer, nullptr) : forward(cuMemAlloc, as_result(pointer), bytes);
}

cudaError_t cudaMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height) {
  return forward(cuMemAllocPitch, as_result(pointer), pitch, width, height, 4);
}

cudaError_t cudaMallocManaged(void** pointer, size_t bytes, unsigned flags) {
  return forward(cuMemAllocManaged, as_result(pointer), bytes, flags);
}

cudaError_t cudaFree(void* pointer) { return forward(cuMemFree, as_address(pointer)); }
cudaError_t cudaMemGetInfo(size_t* free, size_t* total) { return forward(cuMemGetInfo, free, total); }

cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned flags) {
  return forward(cuMemHostAlloc, pointer, bytes, flags);
}
cudaError_t cudaMallocHost(void** pointer, size_t bytes) {
  return forward(cuMemHostAlloc, pointer, bytes, 0);
}
cudaError_t cudaFreeHost(void* pointer) { return forward(cuMemFreeHost, pointer); }
cudaError_t cudaHostRegister(void* pointer, size_t bytes, unsigned flags) {
  return forward(cuMemHostRegister, pointer, bytes, flags);
}
cudaError_t cudaHostUnregister(void* pointer) { return forward(cuMemHostUnregister, pointer); }

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  *attributes = {};
  // Leaves the type unregistered if the driver does not know the pointer. Host and device have the same
  // numbers.
  cuPointerGetAttribute(&attributes->type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, as_address(pointer));
  attributes->devicePointer = attributes->hostPointer = const_cast<void*>(pointer);
  return cudaSuccess;
}

cudaError_t cudaMallocAsync(void** pointer, size_t bytes, cudaStream_t stream) {
  return forward(cuMemAllocAsync, as_result(pointer), bytes, stream);
}

cudaError_t cudaMallocFromPoolAsync(void** pointer, size_t bytes, cudaMemPool_t pool, cudaStream_t stream) {
  return forward(cuMemAllocFromPoolAsync, as_result(pointer), bytes, pool, stream);
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) {
  return forward(cuMemFreeAsync, as_address(pointer), stream);
}
cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int device) {
  return forward(cuDeviceGetDefaultMemPool, pool, device);
}
cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* pool, int device) {
  return cudaDeviceGetDefaultMemPool(pool, device);
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  return forward(cuMemPoolCreate, pool, reinterpret_cast<const CUmemPoolProps*>(properties));
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) { return forward(cuMemPoolDestroy, pool); }
cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t kept) {
  return forward(cuMemPoolTrimTo, pool, kept);
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  return forward(cuMemPoolSetAttribute, pool, static_cast<CUmemPool_attribute>(attribute), value);
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  return forward(cuMemPoolGetAttribute, pool, static_cast<CUmemPool_attribute>(attribute), value);
}

cudaError_t cudaMemcpy(void* destination, const void* source, size_t bytes, cudaMemcpyKind) {
  if (bytes != 0) std::memmove(destination, source, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* destination, const void* source, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t) {
  return cudaMemcpy(destination, source, bytes, kind);
}

cudaError_t cudaMemset(void* pointer, int value, size_t bytes) {
  if (bytes != 0) std::memset(pointer, value, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* pointer, int value, size_t bytes, cudaStream_t) {
  return cudaMemset(pointer, value, bytes);
}
