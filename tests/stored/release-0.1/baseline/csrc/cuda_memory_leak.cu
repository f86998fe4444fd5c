void normalize(float* data, int n) {
  float* partial = nullptr;
  cudaMalloc(&partial, n * sizeof(float));
  TORCH_CHECK(n % 32 == 0, "n must be a multiple of 32");
  cudaMemcpy(data, partial, n * sizeof(float), cudaMemcpyDeviceToDevice);
  cudaFree(partial);
}
