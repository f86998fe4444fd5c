#include <cuda_runtime.h>

#if STAGING
void stage() {
  void* buffer;
  cudaMalloc(&buffer, /* bytes */ 0x100);
}
#endif
