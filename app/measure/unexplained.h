// Finds the growth in the first run of `verify` that its findings leave unexplained.
#pragma once

#include "app/report.h"

namespace torchleak {

// It needs the report's verdicts and its baseline, with advice. Of ranks that grow alike, the worst stands
// for all.
std::vector<UnexplainedGrowth> find_unexplained_growth(const Report& report);

}  // namespace torchleak
