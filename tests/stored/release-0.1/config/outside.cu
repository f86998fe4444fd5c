#include <cuda_runtime.h>

void outside() { void* block; cudaMalloc(&block, 1); }
