#include "runner/launch/plan.h"

#include <nlohmann/json.hpp>

namespace torchleak::runner {

namespace {

nlohmann::json fields_of(const Span& span) {
  return {{"path", span.path},
          {"start", {span.start.line, span.start.column}},
          {"end", {span.end.line, span.end.column}}};
}

}  // namespace

std::string to_json(const Plan& plan) {
  nlohmann::json claims = nlohmann::json::array();
  for (const Claim& claim : plan.claims) {
    if (claim.is_native()) continue;
    nlohmann::json calls = nlohmann::json::array();
    for (const Span& call : claim.calls) calls.push_back(fields_of(call));
    claims.push_back({{"number", claim.number},
                      {"holder", name_of(claim.holder)},
                      // A failed release is flagged in one statement, and its holder is filled in another.
                      {"place", fields_of(claim.holder == HolderKind::Slot ? claim.site : claim.place)},
                      {"calls", calls}});
  }
  return nlohmann::json{{"run", plan.run},
                        {"trace_folder", plan.trace_folder},
                        {"probe", plan.probe},
                        {"cuda_library", plan.cuda_library},
                        {"why_no_cupti", plan.why_no_cupti},
                        {"step_kernel", plan.step_kernel},
                        {"step_range", plan.step_range},
                        {"step_path", plan.step.path},
                        {"step_line", plan.step.line},
                        {"max_steps", plan.max_steps},
                        {"tracks_extensions", plan.tracks_extensions},
                        {"tracks_torch", plan.tracks_torch},
                        {"explains_peak", plan.explains_peak},
                        {"is_compared", plan.is_compared},
                        {"seed", plan.seed},
                        {"fixed_texts", plan.fixed_texts},
                        {"claims", claims}}
      .dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

}  // namespace torchleak::runner
