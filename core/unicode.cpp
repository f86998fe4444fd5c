#include "core/unicode.h"

#include <algorithm>
#include <bit>

#include "core/source.h"

namespace torchleak {

size_t utf8_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return 1;
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length ||
      !std::ranges::all_of(text.substr(1, length - 1), is_utf8_continuation))
    return 0;
  const auto second = static_cast<unsigned char>(text[1]);
  const bool is_overlong = (lead == 0xE0 && second < 0xA0) || (lead == 0xF0 && second < 0x90);
  const bool is_no_character = (lead == 0xED && second >= 0xA0) || (lead == 0xF4 && second >= 0x90);
  return is_overlong || is_no_character ? 0 : length;
}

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
