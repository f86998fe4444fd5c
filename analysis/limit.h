// The limits that can make an analysis leave something out. analysis/README.md lists them.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace torchleak {

enum class Limit : uint8_t { Steps, CallDepth, LoopPasses, Methods, Alternatives };

// As reports spell them.
inline std::string_view name_of(Limit limit) {
  constexpr std::array kNames{"steps", "call-depth", "loop-passes", "methods", "alternatives"};
  return kNames[static_cast<size_t>(limit)];
}

}  // namespace torchleak
