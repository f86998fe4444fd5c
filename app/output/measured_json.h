// The JSON of measurements, which `run`, `report` and `verify` share. Its keys are a contract.
#pragma once

#include <nlohmann/json.hpp>

#include "app/job_report.h"
#include "runner/verify/verdict.h"

namespace torchleak {

using Json = nlohmann::ordered_json;

// `processes`, and `command` if one was run.
Json to_json(const JobReport& report);
Json to_json(const runner::Verdict& verdict);
// With the format's version in front.
std::string versioned_text(const Json& fields);

}  // namespace torchleak
