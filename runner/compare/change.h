// How something differs between an earlier run and a later one.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace torchleak::runner {

// In rising order of precedence.
enum class Change : uint8_t { Same, Better, Inconclusive, Worse };

inline std::string_view name_of(Change change) {
  static constexpr std::array<std::string_view, 4> kNames{"same", "better", "inconclusive", "worse"};
  return kNames.at(static_cast<size_t>(change));
}

// `margin` is what chance, or a change that does not matter, could account for.
inline Change change_beyond(double margin, double before, double after) {
  if (after - before >= margin) return Change::Worse;
  return before - after >= margin ? Change::Better : Change::Same;
}

struct ExplainedChange {
  Change change = Change::Same;
  // A clause. Empty if there is nothing to say.
  std::string reason;
};

// One measurement in both runs.
struct Figure {
  // As in JSON, and for a reader.
  std::string_view key;
  std::string_view title;
  double before = 0;
  double after = 0;
  Change change = Change::Same;
  bool is_in_bytes = true;
};

}  // namespace torchleak::runner
