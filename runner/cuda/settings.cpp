#include "runner/cuda/settings.h"

#include <fstream>
#include <nlohmann/json.hpp>

namespace torchleak::cuda {

std::string variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): there is no other way to read one
  return value == nullptr ? "" : value;
}

Settings read_settings() {
  std::ifstream file(variable("TORCHLEAK_PLAN"));
  const auto plan = nlohmann::ordered_json::parse(file, nullptr, false);
  if (!plan.is_object()) return {};
  return {plan.value("run", ""), plan.value("trace_folder", ""), plan.value("step_kernel", ""),
          plan.value("step_range", ""), plan.value("max_steps", uint64_t{0})};
}

}  // namespace torchleak::cuda
