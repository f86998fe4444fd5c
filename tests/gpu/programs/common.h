// What the suite's CUDA programs share.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>
#include <dlfcn.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <map>
#include <string>

constexpr int kSteps = 24;
constexpr size_t kBytes = size_t{1} << 20;

#define CHECK(call)                                                                          \
  do {                                                                                       \
    const int status = (call);                                                               \
    if (status != 0) {                                                                       \
      std::fprintf(stderr, "%s:%d: %s failed with %d\n", __FILE__, __LINE__, #call, status); \
      std::exit(3);                                                                          \
    }                                                                                        \
  } while (false)

// Found at run time, as cudarc does it, so that linking needs no driver.
#define DRIVER(name) reinterpret_cast<decltype(&name)>(dlsym(dlopen("libcuda.so.1", RTLD_LAZY), #name))

// In a namespace and with a parameter, so that its symbol is not its plain name.
namespace job {
__global__ void advance(int step) {}
}  // namespace job

inline void launch_step(int step, cudaStream_t stream = nullptr) {
#ifdef __CUDACC__
  job::advance<<<1, 1, 0, stream>>>(step);
#else
  // tests/cuda runs these programs on the doubles, without nvcc.
  void* arguments[] = {&step};
  cudaLaunchKernel(job::advance, 1, 1, arguments, 0, stream);
#endif
  CHECK(cudaGetLastError());
}

inline cudaStream_t new_stream() {
  cudaStream_t stream;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

inline cudaMemPool_t default_pool() {
  cudaMemPool_t pool;
  CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
  return pool;
}

// Holds back a stream's later work for as long as it exists.
class Gate {
 public:
  explicit Gate(cudaStream_t stream) : stream_(stream) { CHECK(cudaLaunchHostFunc(stream, wait, this)); }
  ~Gate() {
    opening_.set_value();
    CHECK(cudaStreamSynchronize(stream_));
  }

 private:
  static void wait(void* gate) {
    if (static_cast<Gate*>(gate)->opened_.wait_for(std::chrono::seconds(30)) == std::future_status::ready)
      return;
    std::fputs("deadlock: something waited for a stream that is held back\n", stderr);
    std::_Exit(3);
  }

  cudaStream_t stream_;
  std::promise<void> opening_;
  std::future<void> opened_ = opening_.get_future();
};

// A multiple of every GPU's granularity.
constexpr size_t kVirtualBytes = 2 * kBytes;

inline CUmemAllocationProp on_device() {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  return properties;
}

// From then on, only the mapping keeps the memory.
inline CUdeviceptr map_and_release(CUmemGenericAllocationHandle memory) {
  CUdeviceptr address;
  CHECK(DRIVER(cuMemAddressReserve)(&address, kVirtualBytes, 0, 0, 0));
  CHECK(DRIVER(cuMemMap)(address, kVirtualBytes, 0, memory, 0));
  CHECK(DRIVER(cuMemRelease)(memory));
  return address;
}

inline void unmap(CUdeviceptr address) {
  CHECK(DRIVER(cuMemUnmap)(address, kVirtualBytes));
  CHECK(DRIVER(cuMemAddressFree)(address, kVirtualBytes));
}

using Cases = std::map<std::string, void (*)()>;
