// The growth that `verify` found no finding for, as the formats share it. Nothing here is escaped.
#pragma once

#include "app/output/measured_json.h"
#include "app/report.h"
#include "runner/judge/advice.h"

namespace torchleak {

// It stands where a finding has its rule.
inline constexpr std::string_view kGrowthLabel = "measured-growth";

const runner::Advice* advice_of(const UnexplainedGrowth& growth);
// The user's statement if one is known, else the line that allocates most; no path if neither is.
runner::SourceLine place_of(const UnexplainedGrowth& growth);
// "rank 0: tensors grow by 256 KiB a step, ...; `kept[*]` holds 256 KiB of it"
std::string headline_of(const UnexplainedGrowth& growth, const Report& report);
std::string remedy_of(const UnexplainedGrowth& growth);
// Sentences on a finding that is not shown, and on the run with the edits.
std::vector<std::string> remarks_on(const UnexplainedGrowth& growth);
Json to_json(const UnexplainedGrowth& growth, const Report& report);
// What the run says besides its verdicts; may be empty.
std::string growth_summary(const Report& report);

}  // namespace torchleak
