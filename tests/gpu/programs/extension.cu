// A torch extension whose operators double a tensor, and leak in different ways while they do.
#include <ATen/core/Tensor.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

constexpr size_t kScratchBytes = size_t{1} << 20;

__global__ void double_values(float* values, int64_t count) {
  const int64_t index = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (index < count) values[index] *= 2;
}

at::Tensor doubled(const at::Tensor& input) {
  at::Tensor output = input.clone(at::MemoryFormat::Contiguous);
  const int64_t count = output.numel();
  double_values<<<(count + 255) / 256, 256, 0, c10::cuda::getCurrentCUDAStream()>>>(
      static_cast<float*>(output.data_ptr()), count);
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return output;
}

at::Tensor use_scratch(const at::Tensor& input) {
  void* scratch;
  C10_CUDA_CHECK(cudaMalloc(&scratch, kScratchBytes));
  C10_CUDA_CHECK(cudaFree(scratch));
  return doubled(input);
}

at::Tensor lose_scratch(const at::Tensor& input) {
  void* scratch;
  C10_CUDA_CHECK(cudaMalloc(&scratch, kScratchBytes));  // leak: scratch
  return doubled(input);
}

at::Tensor lose_event(const at::Tensor& input) {
  cudaEvent_t done;
  C10_CUDA_CHECK(cudaEventCreate(&done));  // leak: event
  return doubled(input);
}

TORCH_LIBRARY(leaks, library) {
  library.def("use_scratch", use_scratch);
  library.def("lose_scratch", lose_scratch);
  library.def("lose_event", lose_event);
}
