// Growth that `verify` measured, and that no confirmed finding accounts for.
#pragma once

#include "runner/verify/verdict.h"

namespace torchleak {

struct UnexplainedGrowth {
  const runner::Process* process = nullptr;
  // Null if none was found.
  const runner::GrowingHolder* holder = nullptr;
  // Set if `check` has a finding for its statement that is not shown: the rule, and why.
  std::string_view silenced_rule;
  std::string_view silenced_by;
  // What the advice's edits did. It has no effect and no reason if there are none.
  runner::RankVerdict fix;
};

}  // namespace torchleak
