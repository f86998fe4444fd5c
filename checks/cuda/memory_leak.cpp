// cuda-memory-leak: device, managed or pinned memory that some path or owner never frees.
#include "checks/native/lost_resource.h"
#include "checks/rules.h"

namespace torchleak {

void survey_cuda_memory_leak(const NativeProject& project, Findings& findings) {
  report_lost_resources(project, native::ResourceKind::CudaMemory, findings);
}

}  // namespace torchleak
