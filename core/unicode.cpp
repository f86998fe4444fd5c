#include "core/unicode.h"

#include <algorithm>
#include <bit>

#include "core/source.h"

namespace torchleak {

std::u16string to_utf16(std::string_view text) {
  std::u16string units;
  for (size_t at = 0; at < text.size();) {
    const auto lead = static_cast<unsigned char>(text[at++]);
    char32_t point = lead & (0x7FU >> static_cast<unsigned>(std::countl_one(lead)));
    for (; at < text.size() && is_utf8_continuation(text[at]); ++at)
      point = (point << 6U) | (static_cast<unsigned char>(text[at]) & 0x3FU);
    if (point > 0xFFFF) units += static_cast<char16_t>(0xD7C0 + (point >> 10U));
    units += static_cast<char16_t>(point > 0xFFFF ? 0xDC00 + (point & 0x3FFU) : point);
  }
  return units;
}

size_t count_utf16_units(std::string_view text) {
  const auto takes_two = [](unsigned char byte) { return byte >= 0xF0; };
  return count_code_points(text) + static_cast<size_t>(std::ranges::count_if(text, takes_two));
}

}  // namespace torchleak
