// The calls of cuBLAS and cuBLASLt that torch makes for products of real matrices. They compute nothing.
//
// Their headers are not at hand, so each declares only the arguments that it uses. Status 0 is success.

#include <array>
#include <atomic>
#include <cstdint>

#include "tests/cuda/double/runtime/forward.h"

namespace {

// What a real handle holds.
struct Blas {
  static constexpr std::array<std::size_t, 3> sizes{1 << 10, 128 << 10, 64 << 20};
  std::array<void*, sizes.size()> blocks{};
  std::array<cudaEvent_t, 18> events{};
};

// Distinct, because torch keeps a workspace for each handle.
int make_handle(std::uintptr_t* handle) {
  static std::atomic<std::uintptr_t> last;
  *handle = ++last;
  return 0;
}

int give_default(int* mode) {
  *mode = 0;
  return 0;
}

}  // namespace

extern "C" {

int cublasCreate_v2(Blas** handle) {
  cudaFree(nullptr);
  Blas& made = *(*handle = new Blas);
  for (std::size_t index = 0; index < made.blocks.size(); ++index)
    cudaMalloc(&made.blocks[index], Blas::sizes[index]);
  for (cudaEvent_t& event : made.events) cudaEventCreate(&event);
  return 0;
}

int cublasDestroy_v2(Blas* handle) {
  for (cudaEvent_t event : handle->events) cudaEventDestroy(event);
  for (void* block : handle->blocks) cudaFree(block);
  delete handle;
  return 0;
}

int cublasLtCreate(std::uintptr_t* handle) { return make_handle(handle); }
int cublasLtMatmulDescCreate(std::uintptr_t* handle) { return make_handle(handle); }
int cublasLtMatmulPreferenceCreate(std::uintptr_t* handle) { return make_handle(handle); }
int cublasLtMatrixLayoutCreate(std::uintptr_t* handle) { return make_handle(handle); }

int cublasGetMathMode(void*, int* mode) { return give_default(mode); }
int cublasGetPointerMode_v2(void*, int* mode) { return give_default(mode); }

int cublasLtMatmulAlgoGetHeuristic(void*, void*, void*, void*, void*, void*, void*, int, void*, int* found) {
  *found = 1;
  return 0;
}

int cublasSetStream_v2() { return 0; }
int cublasSetWorkspace_v2() { return 0; }
int cublasSetMathMode() { return 0; }
int cublasSetPointerMode_v2() { return 0; }
int cublasSetSmCountTarget() { return 0; }
int cublasSdot_v2() { return 0; }
int cublasDdot_v2() { return 0; }
int cublasDotEx() { return 0; }
int cublasSgemv_v2() { return 0; }
int cublasDgemv_v2() { return 0; }
int cublasSgemm_v2() { return 0; }
int cublasDgemm_v2() { return 0; }
int cublasSgemmEx() { return 0; }
int cublasGemmEx() { return 0; }
int cublasSgemmStridedBatched() { return 0; }
int cublasDgemmStridedBatched() { return 0; }
int cublasGemmStridedBatchedEx() { return 0; }
int cublasLtDestroy() { return 0; }
int cublasLtMatmul() { return 0; }
int cublasLtMatmulDescDestroy() { return 0; }
int cublasLtMatmulDescSetAttribute() { return 0; }
int cublasLtMatmulPreferenceDestroy() { return 0; }
int cublasLtMatmulPreferenceSetAttribute() { return 0; }
int cublasLtMatrixLayoutDestroy() { return 0; }
int cublasLtMatrixLayoutSetAttribute() { return 0; }

}  // extern "C"
