// Each setting of [native] lets one leak be seen.
#include <cuda_runtime.h>
#include <switch.h>

#if FROM_HEADER
void by_header() { void* block; cudaMalloc(&block, 1); }
#endif
#if FROM_SETTING == 2
void by_macro() { void* block; cudaMalloc(&block, 2); }
#endif
#ifdef FROM_DATABASE
void by_database() { void* block; cudaMalloc(&block, 3); }
#endif
#ifdef FROM_REAL_HEADER
void by_real_header() { void* block; cudaMalloc(&block, 4); }
#endif
