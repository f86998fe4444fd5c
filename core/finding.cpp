#include "core/finding.h"

#include <algorithm>

namespace torchleak {

std::optional<Severity> severity_named(std::string_view name) {
  const auto* const found = std::ranges::find(kSeverityNames, name);
  if (found == kSeverityNames.end()) return std::nullopt;
  return static_cast<Severity>(found - kSeverityNames.begin());
}

std::string_view name_of(Severity severity) { return kSeverityNames[static_cast<size_t>(severity)]; }

std::string_view name_of(Impact impact) {
  static constexpr std::array<std::string_view, 4> kNames{"bounded", "graph-only", "until-gc", "unbounded"};
  return kNames[static_cast<size_t>(impact)];
}

std::string_view name_of(Applicability applicability) {
  static constexpr std::array<std::string_view, 3> kNames{"manual", "unsafe", "safe"};
  return kNames[static_cast<size_t>(applicability)];
}

std::string_view name_of(HolderKind kind) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"none", "slot", "result", "callback", "gradient_hook", "hook_table", "exception", "graph",
       "leaf_gradients", "returned_gradient", "saved_weight", "heap_block", "cuda_memory", "cuda_handle",
       "pending_free"});
  static_assert(kNames.size() == static_cast<size_t>(HolderKind::PendingFree) + 1);
  return kNames[static_cast<size_t>(kind)];
}

bool comes_before(const Location& left, const Location& right) {
  if (left.source != right.source) return left.source->path() < right.source->path();
  return left.range < right.range;
}

}  // namespace torchleak
