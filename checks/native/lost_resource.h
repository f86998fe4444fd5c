// What the rules for native resources share: judging and wording one that is lost.
#pragma once

#include "analysis/native/survey.h"
#include "checks/check.h"

namespace torchleak {

void report_lost_resources(const NativeProject& project, native::ResourceKind kind, Findings& findings);

}  // namespace torchleak
