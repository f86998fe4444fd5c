// The names of functions, and the parts of a statement, that go into a fingerprint.
#include <cuda_runtime.h>

namespace ops::detail {

struct Stage {
  Stage() {
    void* scratch;
    cudaMalloc(&scratch, /* bytes */ 0x100);
  }
  void operator()(int size) {
    void* pinned;
    cudaMallocHost(&pinned,  // A comment.
                   size * sizeof("a//b"));
  }
};

template <typename Value>
void fill(int count) {
  Value* values;
  cudaMalloc(&values, count * sizeof(Value));
}
template void fill<float>(int);

void wait(int) {
  cudaEvent_t done;
  cudaEventCreate(&done);
}

void wait(float) {
  cudaEvent_t done;
  cudaEventCreate(&done);
}

}  // namespace ops::detail
