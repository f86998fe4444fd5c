void hand_over(cudaStream_t producer, cudaStream_t consumer, size_t bytes) {
  void* block;
  cudaMallocAsync(&block, bytes, producer);
  cudaFreeAsync(block, consumer);
}
