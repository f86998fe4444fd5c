// A typical PyTorch extension, which native_speed.py times the analyzers on. It has one leak.
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <cuda_runtime.h>
#include <torch/extension.h>

#include <vector>

#define CHECK_INPUT(tensor)                                       \
  TORCH_CHECK((tensor).is_cuda(), #tensor " must be on the GPU"); \
  TORCH_CHECK((tensor).is_contiguous(), #tensor " must be contiguous")

// The kernels are in a .cu file.
void launch_row_norms(const float* input, float* norms, int64_t rows, int64_t columns, cudaStream_t stream);
void launch_scale_rows(const float* input, const float* norms, float* output, int64_t rows, int64_t columns,
                       cudaStream_t stream);

torch::Tensor row_norms(const torch::Tensor& input) {
  CHECK_INPUT(input);
  const c10::cuda::CUDAGuard guard(input.device());
  torch::Tensor norms = torch::empty({input.size(0)}, input.options());
  launch_row_norms(input.data_ptr<float>(), norms.data_ptr<float>(), input.size(0), input.size(1),
                   c10::cuda::getCurrentCUDAStream());
  return norms;
}

torch::Tensor normalize_rows(const torch::Tensor& input) {
  CHECK_INPUT(input);
  const c10::cuda::CUDAGuard guard(input.device());
  cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
  const int64_t rows = input.size(0);
  const int64_t columns = input.size(1);
  torch::Tensor output = torch::empty_like(input);

  float* norms = nullptr;
  C10_CUDA_CHECK(cudaMalloc(&norms, rows * sizeof(float)));
  if (columns == 0) {
    return output;  // The leak: `norms` is not freed.
  }
  launch_row_norms(input.data_ptr<float>(), norms, rows, columns, stream);
  launch_scale_rows(input.data_ptr<float>(), norms, output.data_ptr<float>(), rows, columns, stream);
  cudaStreamSynchronize(stream);
  cudaFree(norms);
  return output;
}

std::vector<torch::Tensor> normalize_all(const std::vector<torch::Tensor>& inputs) {
  std::vector<torch::Tensor> outputs;
  outputs.reserve(inputs.size());
  for (const torch::Tensor& input : inputs) {
    outputs.push_back(normalize_rows(input));
  }
  return outputs;
}

torch::Tensor pinned_buffer(int64_t count) {
  TORCH_CHECK(count > 0, "count must be positive");
  void* data = nullptr;
  C10_CUDA_CHECK(cudaMallocHost(&data, count * sizeof(float)));
  return torch::from_blob(data, {count}, [](void* block) { cudaFreeHost(block); }, torch::kFloat32);
}

class Fence {
 public:
  Fence() { C10_CUDA_CHECK(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming)); }
  Fence(const Fence&) = delete;
  Fence& operator=(const Fence&) = delete;
  ~Fence() { cudaEventDestroy(event_); }

  void record() { C10_CUDA_CHECK(cudaEventRecord(event_, c10::cuda::getCurrentCUDAStream())); }
  void wait() { C10_CUDA_CHECK(cudaEventSynchronize(event_)); }

 private:
  cudaEvent_t event_ = nullptr;
};

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
  module.def("row_norms", &row_norms);
  module.def("normalize_rows", &normalize_rows);
  module.def("normalize_all", &normalize_all);
  module.def("pinned_buffer", &pinned_buffer);
  py::class_<Fence>(module, "Fence")
      .def(py::init<>())
      .def("record", &Fence::record)
      .def("wait", &Fence::wait);
}
