// Usage: stream_ordered CASE
// Three ways for a memory pool to grow, which nvidia-smi cannot tell apart, and two in which it does not.
#include <cstdint>

#include "common.h"

// As much as a pool takes from the device at a time, so that growth shows in each step.
constexpr size_t kChunk = 32 * kBytes;

void lose(cudaStream_t stream) {
  void* block;
  CHECK(cudaMallocAsync(&block, kChunk, stream));  // leak: live
}

void hand_over(cudaStream_t producer, cudaStream_t consumer, cudaEvent_t ready) {
  void* block;
  CHECK(cudaMallocAsync(&block, kChunk, producer));
  CHECK(cudaEventRecord(ready, producer));
  CHECK(cudaStreamWaitEvent(consumer, ready, 0));
  CHECK(cudaFreeAsync(block, consumer));  // leak: pending
}

void borrow(cudaStream_t stream, size_t bytes) {
  void* block;
  CHECK(cudaMallocAsync(&block, bytes, stream));
  CHECK(cudaFreeAsync(block, stream));
}

template <typename Work>
void run_steps(cudaStream_t stream, Work work) {
  for (int step = 0; step < kSteps; ++step) {
    work(step);
    CHECK(cudaStreamSynchronize(stream));
    launch_step(step, stream);
  }
}

int main(int argc, char** argv) {
  const std::string name = argc == 2 ? argv[1] : "";
  const cudaStream_t producer = new_stream();
  const cudaStream_t consumer = new_stream();
  cudaEvent_t ready;
  CHECK(cudaEventCreateWithFlags(&ready, cudaEventDisableTiming));
  // Loading a kernel may wait for every stream, so it must not happen behind a gate.
  launch_step(0, producer);

  if (name == "live") {
    run_steps(producer, [&](int) { lose(producer); });
  } else if (name == "pending") {
    const Gate lag(consumer);
    run_steps(producer, [&](int) { hand_over(producer, consumer, ready); });
  } else if (name == "reserve") {
    uint64_t keep_all = UINT64_MAX;
    CHECK(cudaMemPoolSetAttribute(default_pool(), cudaMemPoolAttrReleaseThreshold, &keep_all));
    run_steps(producer, [&](int step) { borrow(producer, (step + 1) * kChunk); });
  } else if (name == "same-stream") {
    run_steps(producer, [&](int) { borrow(producer, kChunk); });
  } else if (name == "consumer-keeps-up") {
    run_steps(consumer, [&](int) { hand_over(producer, consumer, ready); });
  } else {
    return 2;
  }
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaEventDestroy(ready));
}
