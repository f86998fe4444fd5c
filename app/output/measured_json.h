// The JSON of measurements, which `run`, `report` and `verify` share. Its keys are a contract.
#pragma once

#include <cmath>
#include <nlohmann/json.hpp>

#include "app/job_report.h"
#include "runner/verify/verdict.h"

namespace torchleak {

using Json = nlohmann::ordered_json;

inline int64_t whole(double figure) { return std::llround(figure); }
// `path` and `line`, each of which may be null.
Json line_json(const runner::SourceLine& line);
// The same with the `caller`, or null.
Json line_json(const runner::SourceLine& line, const runner::SourceLine& caller);
// `processes`, and `command` if one was run.
Json to_json(const JobReport& report);
Json effect_json(const runner::FixEffect& effect);
Json to_json(const runner::Verdict& verdict);
// With the format's version in front.
std::string versioned_text(const Json& fields);

}  // namespace torchleak
