// Usage: calls CASE
// Makes single CUDA calls for the raw probe to observe, and names each in the probe's log.
#include <cstdint>
#include <fstream>
#include <thread>

#include "common.h"

// What the log has up to the next mark belongs to this one.
void mark(const char* name, uint64_t value = 0) {
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  std::ofstream(std::getenv("RAW_PROBE_LOG"), std::ios::app)
      << R"({"type":"mark","name":")" << name << R"(","time":)" << now.count() << R"(,"value":)" << value
      << "}\n";
}

#define MARKED(function, ...) \
  mark(#function);            \
  CHECK(function(__VA_ARGS__))

void runtime() {
  void* block;
  MARKED(cudaMalloc, &block, kBytes);
  MARKED(cudaFree, block);
  MARKED(cudaMallocManaged, &block, kBytes);
  CHECK(cudaFree(block));
  MARKED(cudaMallocHost, &block, kBytes);
  MARKED(cudaFreeHost, block);
  cudaStream_t stream;
  MARKED(cudaStreamCreate, &stream);
  MARKED(cudaMallocAsync, &block, kBytes, stream);
  MARKED(cudaFreeAsync, block, stream);
  cudaEvent_t event;
  MARKED(cudaEventCreate, &event);
  MARKED(cudaEventDestroy, event);
  mark("cudaLaunchKernel");
  launch_step(0, stream);
  MARKED(cudaStreamSynchronize, stream);
  MARKED(cudaStreamDestroy, stream);
}

// Long enough for the probe's thread to flush many times in the middle of these calls.
void churn() {
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  while (std::chrono::steady_clock::now() < end) {
    void* block;
    CHECK(cudaMalloc(&block, kBytes));
    CHECK(cudaFree(block));
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void virtual_memory() {
  const CUmemAllocationProp properties = on_device();
  CUmemGenericAllocationHandle memory;
  mark("cuMemCreate");
  CHECK(DRIVER(cuMemCreate)(&memory, kVirtualBytes, &properties, 0));
  mark("cuMemMap");
  const CUdeviceptr address = map_and_release(memory);
  mark("cuMemUnmap");
  unmap(address);
}

void registered() {
  void* block = std::aligned_alloc(4096, kBytes);
  MARKED(cudaHostRegister, block, kBytes, cudaHostRegisterDefault);
  MARKED(cudaHostUnregister, block);
  std::free(block);
}

void graph() {
  const cudaStream_t stream = new_stream();
  void* block;
  cudaGraph_t captured;
  cudaGraphExec_t executable;
  MARKED(cudaStreamBeginCapture, stream, cudaStreamCaptureModeGlobal);
  MARKED(cudaMallocAsync, &block, kBytes, stream);
  MARKED(cudaFreeAsync, block, stream);
  MARKED(cudaStreamEndCapture, stream, &captured);
  MARKED(cudaGraphInstantiateWithFlags, &executable, captured, 0);
  MARKED(cudaGraphLaunch, executable, stream);
  CHECK(cudaStreamSynchronize(stream));
  MARKED(cudaGraphExecDestroy, executable);
  MARKED(cudaGraphDestroy, captured);
}

uint64_t pool_figure(cudaMemPoolAttr attribute) {
  uint64_t value;
  CHECK(cudaMemPoolGetAttribute(default_pool(), attribute, &value));
  return value;
}

void late_free() {
  const cudaStream_t stream = new_stream();
  void* block;
  MARKED(cudaMallocAsync, &block, kBytes, stream);
  CHECK(cudaStreamSynchronize(stream));
  mark("reserved", pool_figure(cudaMemPoolAttrReservedMemCurrent));
  {
    const Gate lag(stream);
    MARKED(cudaFreeAsync, block, stream);
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    mark("used while pending", pool_figure(cudaMemPoolAttrUsedMemCurrent));
  }
  mark("used afterwards", pool_figure(cudaMemPoolAttrUsedMemCurrent));
}

void exit_with_block() {
  void* block;
  MARKED(cudaMalloc, &block, kBytes);
}

void reset_with_block() {
  exit_with_block();
  mark("cudaDeviceReset");
  CHECK(cudaDeviceReset());
}

int main(int argc, char** argv) {
  const Cases cases{{"runtime", runtime},       {"churn", churn},           {"virtual", virtual_memory},
                    {"registered", registered}, {"graph", graph},           {"late-free", late_free},
                    {"exit", exit_with_block},  {"reset", reset_with_block}};
  if (argc != 2) return 2;
  CHECK(cudaSetDevice(0));
  cases.at(argv[1])();
  mark("done");
}
