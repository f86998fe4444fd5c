// Paths as parts of URIs.
#pragma once

#include <fmt/core.h>

#include <cctype>
#include <string>

namespace torchleak {

// "%20" for a space, and so on. Slashes stay.
inline std::string percent_encoded(std::string_view path) {
  std::string encoded;
  for (const char letter : path) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_plain = (byte < 0x80 && std::isalnum(byte) != 0) ||
                          std::string_view("/-._~").find(letter) != std::string_view::npos;
    encoded += is_plain ? std::string(1, letter) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

}  // namespace torchleak
