// native-host-leak: host memory that extension code loses.
#include "checks/native/lost_resource.h"
#include "checks/rules.h"

namespace torchleak {

void survey_native_host_leak(const NativeProject& project, Findings& findings) {
  report_lost_resources(project, native::ResourceKind::HostMemory, findings);
}

}  // namespace torchleak
