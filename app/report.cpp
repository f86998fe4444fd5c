#include "app/report.h"

#include <fmt/core.h>

namespace torchleak {

std::string_view name_of(Gap kind) {
  static constexpr std::array<std::string_view, 3> kNames{"not-understood", "malformed-suppression",
                                                          "unused-suppression"};
  return kNames[static_cast<size_t>(kind)];
}

std::string Report::line_of(const Location& location) const {
  const Place place = location.source->place(location.range.begin);
  return place.cell == 0 ? fmt::format("{}:{}", path_of(location), place.line)
                         : fmt::format("{}:cell {}:{}", path_of(location), place.cell, place.line);
}

std::string Report::place_of(const Location& location) const {
  return fmt::format("{}:{}", line_of(location), location.source->place(location.range.begin).column);
}

}  // namespace torchleak
