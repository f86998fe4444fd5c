#include "runner/plan.h"

#include <nlohmann/json.hpp>

namespace torchleak::runner {

std::string to_json(const Plan& plan) {
  using Json = nlohmann::json;
  Json claims = Json::array();
  for (const Claim& claim : plan.claims) {
    if (claim.is_native()) continue;
    claims.push_back({{"number", claim.number},
                      {"rule", claim.rule},
                      {"path", claim.path},
                      {"start", {claim.start.line, claim.start.column}},
                      {"end", {claim.end.line, claim.end.column}}});
  }
  return Json{{"run", plan.run},
              {"trace_folder", plan.trace_folder},
              {"probe", plan.probe},
              {"step_path", plan.step.path},
              {"step_line", plan.step.line},
              {"max_steps", plan.max_steps},
              {"tracks_extensions", plan.tracks_extensions},
              {"is_compared", plan.is_compared},
              {"fixed_texts", plan.fixed_texts},
              {"claims", claims}}
      .dump(-1, ' ', true, Json::error_handler_t::replace);
}

}  // namespace torchleak::runner
