// native-python-reference: a Python reference that is taken and never dropped.
#include "checks/native/lost_resource.h"
#include "checks/rules.h"

namespace torchleak {

void survey_native_python_reference(const NativeProject& project, Findings& findings) {
  report_lost_resources(project, native::ResourceKind::PythonReference, findings);
}

}  // namespace torchleak
