// Launches kernels under the names that nvcc's generated code registers for them.

#include <mutex>
#include <unordered_map>

#include "tests/cuda/double/forever.h"
#include "tests/cuda/double/runtime/forward.h"

using namespace cuda_double;

namespace {

struct Kernel {
  const char* name = "unregistered";
  CUfunction function = nullptr;
};

struct Kernels {
  // Recursive, since a CUPTI callback may load a library that registers kernels.
  std::recursive_mutex mutex;
  std::unordered_map<const void*, Kernel> by_stub;
  CUmodule module = nullptr;
};

// What stands between <<< and >>>.
struct Configuration {
  dim3 grid;
  dim3 block;
  size_t shared_bytes;
  cudaStream_t stream;
};
thread_local Configuration configuration;

CUfunction function_of(const void* stub) {
  auto& kernels = forever<Kernels>();
  const std::lock_guard lock(kernels.mutex);
  if (!kernels.module) cuModuleLoadData(&kernels.module, "");
  Kernel& kernel = kernels.by_stub[stub];
  if (!kernel.function) cuModuleGetFunction(&kernel.function, kernels.module, kernel.name);
  return kernel.function;
}

}  // namespace

cudaError_t cudaLaunchKernel(const void* stub, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                             cudaStream_t stream) {
  return forward([&] {
    return cuLaunchKernel(function_of(stub), grid.x, grid.y, grid.z, block.x, block.y, block.z, shared_bytes,
                          stream, arguments, nullptr);
  });
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* stub, void** arguments) {
  return cudaLaunchKernel(stub, config->gridDim, config->blockDim, arguments, config->dynamicSmemBytes,
                          config->stream);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void*) {
  return answer(
      attributes,
      cudaFuncAttributes{.maxThreadsPerBlock = 1024, .numRegs = 32, .ptxVersion = 80, .binaryVersion = 80});
}

cudaError_t cudaFuncSetAttribute(const void*, cudaFuncAttribute, int) { return cudaSuccess; }

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void*, int, size_t,
                                                                   unsigned) {
  return answer(blocks, 2);
}

// NOLINTBEGIN(bugprone-reserved-identifier): nvcc's generated code calls these names.
extern "C" {

void** __cudaRegisterFatBinary(void*) {
  static void* handle = nullptr;
  return &handle;
}

void __cudaRegisterFatBinaryEnd(void**) {}
void __cudaUnregisterFatBinary(void**) {}
void __cudaRegisterVar(void**, char*, char*, const char*, int, size_t, int, int) {}

void __cudaRegisterFunction(void**, const char* stub, char*, const char* name, int, uint3*, uint3*, dim3*,
                            dim3*, int*) {
  auto& kernels = forever<Kernels>();
  const std::lock_guard lock(kernels.mutex);
  kernels.by_stub[stub] = {name};
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream) {
  configuration = {grid, block, shared_bytes, stream};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes, cudaStream_t* stream) {
  *grid = configuration.grid;
  *block = configuration.block;
  *shared_bytes = configuration.shared_bytes;
  return answer(stream, configuration.stream);
}

// A kernel's handle is the address of its host stub.
cudaError_t __cudaGetKernel(const void** kernel, const void* stub) { return answer(kernel, stub); }

cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                               size_t shared_bytes, cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier)
