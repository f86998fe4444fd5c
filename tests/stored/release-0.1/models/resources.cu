#include <cuda_runtime.h>
#include <memory>

namespace pool {
int take(int bytes, void** block);
void give(int bytes, const void* block);
}
int queueTake(void** block, cudaStream_t stream);
void queueGive(void* block, cudaStream_t stream);
void* planMake();
void planDrop(void* plan);
void* boxOf(void* content);
void boxShare(void* box);
void boxDrop(void* box);
void inspectPlan(void* plan);
void adopt(const void* plan);
void giveUp();

void loses_a_block() { void* block; pool::take(8, &block); }  // cuda-memory-leak: unbounded
void returns_a_block() { void* block; pool::take(8, &block); pool::give(8, block); }
void crosses_streams(cudaStream_t one, cudaStream_t other) { void* block; queueTake(&block, one); queueGive(block, other); }  // cuda-cross-stream-free: bounded
void shares_a_box(void* box, bool is_bad) { boxShare(box); if (is_bad) return; boxDrop(box); }  // native-python-reference: unbounded
void loses_a_page(std::allocator<char>& pages) { char* page = pages.allocate(8); }  // native-host-leak: unbounded
void returns_a_page(std::allocator<char>& pages) { char* page = pages.allocate(8); pages.deallocate(page, 8); }
void loses_a_box() { void* box = boxOf(nullptr); }  // native-python-reference: unbounded
void boxes_a_plan() { void* plan = planMake(); boxDrop(boxOf(plan)); }
void inspects_a_plan() { void* plan = planMake(); inspectPlan(plan); }  // cuda-handle-leak: unbounded
void hands_over_a_plan() { void* plan = planMake(); adopt(plan); }
void stops(bool is_bad) { void* plan = planMake(); if (is_bad) { giveUp(); return; } planDrop(plan); }
