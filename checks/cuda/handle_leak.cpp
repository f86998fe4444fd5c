// cuda-handle-leak: a stream, event, graph or library handle that is never destroyed.
#include "checks/native/lost_resource.h"
#include "checks/rules.h"

namespace torchleak {

void survey_cuda_handle_leak(const NativeProject& project, Findings& findings) {
  report_lost_resources(project, native::ResourceKind::CudaHandle, findings);
}

}  // namespace torchleak
