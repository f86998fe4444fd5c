// Guesses what a misspelt name was meant to be.
#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace torchleak {

// Nothing if even the nearest is far.
std::optional<std::string_view> nearest_name(std::string_view wrong, std::span<const std::string_view> names);

}  // namespace torchleak
