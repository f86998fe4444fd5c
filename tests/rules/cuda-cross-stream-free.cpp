#include <cuda_runtime.h>

// case: the free is queued on another stream
void hand_over(cudaStream_t producer, cudaStream_t consumer, int n) {
  void* block;
  cudaMallocAsync(&block, n, producer);
  cudaFreeAsync(block, consumer);  // note
}

// case: the allocating stream waits for the free
void hand_over(cudaStream_t producer, cudaStream_t consumer, cudaEvent_t freed, int n) {
  void* block;
  cudaMallocAsync(&block, n, producer);
  cudaFreeAsync(block, consumer);
  cudaEventRecord(freed, consumer);
  cudaStreamWaitEvent(producer, freed, 0);
}

// case: one stream under two names
void run(cudaStream_t stream, int n) {
  cudaStream_t same = stream;
  void* block;
  cudaMallocAsync(&block, n, stream);
  cudaFreeAsync(block, same);
}

// case: the current stream is asked for twice
void run(int n) {
  void* block;
  cudaMallocAsync(&block, n, at::cuda::getCurrentCUDAStream());
  cudaFreeAsync(block, at::cuda::getCurrentCUDAStream());
}
