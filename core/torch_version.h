// A PyTorch release, to the minor version.
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

namespace torchleak {

struct TorchVersion {
  int major_number = 0;
  int minor_number = 0;

  // Reads "2.4", "2.4.1" or "2.4.1+cu121".
  static std::optional<TorchVersion> parse(std::string_view text);
  std::string text() const;
  auto operator<=>(const TorchVersion&) const = default;
};

// The newest release on which the models and the corpus were measured.
inline constexpr TorchVersion kNewestKnownTorch{.major_number = 2, .minor_number = 13};

}  // namespace torchleak
