// A line of a file, as traces and reports name it.
#pragma once

#include <compare>
#include <cstdint>
#include <string>

namespace torchleak::runner {

struct SourceLine {
  // Absolute, with links resolved.
  std::string path;
  uint32_t line = 0;

  auto operator<=>(const SourceLine&) const = default;
};

}  // namespace torchleak::runner
