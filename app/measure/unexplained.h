// Finds the growth in the first run of `verify` that its findings leave unexplained, or could not be tied to.
#pragma once

#include "app/report.h"

namespace torchleak {

// It needs the report's verdicts and its baseline, with advice. Of ranks that grow alike, the worst stands
// for all.
std::vector<UnexplainedGrowth> find_unexplained_growth(const Report& report);

// Confirms the findings that could not be watched, if a holder is seen to grow through their very statement.
void confirm_by_holders(Report& report);

}  // namespace torchleak
