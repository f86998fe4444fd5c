// Usage: resources CASE...
// Each step runs every named case. `lose-` cases lose one resource, and `use-` cases release it.
#include <nvtx3/nvToolsExt.h>

#include "common.h"

void lose_device() {
  void* block;
  CHECK(cudaMalloc(&block, kBytes));  // leak: device
}

void use_device() {
  void* block;
  CHECK(cudaMalloc(&block, kBytes));
  CHECK(cudaFree(block));
}

void lose_managed() {
  void* block;
  CHECK(cudaMallocManaged(&block, kBytes));  // leak: managed
}

void use_managed() {
  void* block;
  CHECK(cudaMallocManaged(&block, kBytes));
  CHECK(cudaFree(block));
}

void lose_pinned() {
  void* block;
  CHECK(cudaMallocHost(&block, kBytes));  // leak: pinned
}

void use_pinned() {
  void* block;
  CHECK(cudaMallocHost(&block, kBytes));
  CHECK(cudaFreeHost(block));
}

void lose_ordered() {
  void* block;
  CHECK(cudaMallocAsync(&block, kBytes, nullptr));  // leak: ordered
}

// The two kinds of free are interchangeable.
void use_ordered() {
  void* first;
  void* second;
  CHECK(cudaMallocAsync(&first, kBytes, nullptr));
  CHECK(cudaMallocAsync(&second, kBytes, nullptr));
  CHECK(cudaFreeAsync(first, nullptr));
  CHECK(cudaStreamSynchronize(nullptr));
  CHECK(cudaFree(second));
}

void lose_virtual() {
  const CUmemAllocationProp properties = on_device();
  CUmemGenericAllocationHandle memory;
  CHECK(DRIVER(cuMemCreate)(&memory, kVirtualBytes, &properties, 0));  // leak: virtual
  map_and_release(memory);
}

void use_virtual() {
  const CUmemAllocationProp properties = on_device();
  CUmemGenericAllocationHandle memory;
  CHECK(DRIVER(cuMemCreate)(&memory, kVirtualBytes, &properties, 0));
  unmap(map_and_release(memory));
}

void lose_event() {
  cudaEvent_t event;
  CHECK(cudaEventCreate(&event));  // leak: event
}

void use_event() {
  cudaEvent_t event;
  CHECK(cudaEventCreate(&event));
  CHECK(cudaEventDestroy(event));
}

void lose_stream() {
  cudaStream_t stream;
  CHECK(cudaStreamCreate(&stream));  // leak: stream
}

void use_stream() {
  cudaStream_t stream;
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaStreamDestroy(stream));
}

// Never freed, and no leak.
void use_workspace() {
  static void* workspace = nullptr;
  if (workspace == nullptr) CHECK(cudaMalloc(&workspace, kBytes));
}

int main(int argc, char** argv) {
  const Cases cases{
      {"lose-device", lose_device},   {"use-device", use_device},   {"lose-managed", lose_managed},
      {"use-managed", use_managed},   {"lose-pinned", lose_pinned}, {"use-pinned", use_pinned},
      {"lose-ordered", lose_ordered}, {"use-ordered", use_ordered}, {"lose-virtual", lose_virtual},
      {"use-virtual", use_virtual},   {"lose-event", lose_event},   {"use-event", use_event},
      {"lose-stream", lose_stream},   {"use-stream", use_stream},   {"use-workspace", use_workspace}};
  CHECK(cudaSetDevice(0));
  for (int step = 0; step < kSteps; ++step) {
    nvtxRangePushA("train step");
    for (int index = 1; index < argc; ++index) cases.at(argv[index])();
    launch_step(step);
    CHECK(cudaDeviceSynchronize());
    nvtxRangePop();
  }
}
