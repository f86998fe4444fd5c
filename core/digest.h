// 64-bit digests that tell whether something has changed. They are the same in every run of one build.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace torchleak {

using Digest = uint64_t;

// The order of the parts matters. To combine things in any order, add their digests.
template <typename... Parts>
Digest digest_of(const Parts&... parts) {
  Digest state = 1;
  const auto absorb = [&state]<typename Part>(const Part& part) {
    if constexpr (std::is_convertible_v<Part, std::string_view>) {
      state += std::hash<std::string_view>()(part);
    } else {
      state += static_cast<Digest>(part);
    }
    state = (state ^ (state >> 32U)) * 0x9E3779B97F4A7C15U;
    state = (state ^ (state >> 29U)) * 0xBF58476D1CE4E5B9U;
  };
  (absorb(parts), ...);
  return state ^ (state >> 32U);
}

}  // namespace torchleak
