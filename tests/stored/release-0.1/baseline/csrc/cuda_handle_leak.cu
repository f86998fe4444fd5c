void order(cudaStream_t producer, cudaStream_t consumer) {
  cudaEvent_t ready;
  cudaEventCreate(&ready);
  cudaEventRecord(ready, producer);
  cudaStreamWaitEvent(consumer, ready, 0);
}
