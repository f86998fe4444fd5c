// Whether a lost resource can add up: what one costs, and how often its path runs.
#pragma once

#include "analysis/native/survey.h"
#include "checks/check.h"

namespace torchleak {

Severity severity_of(const native::Loss& loss, const NativeProject& project);

}  // namespace torchleak
