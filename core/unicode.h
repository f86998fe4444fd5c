// UTF-16, in which editors and GitHub count.
#pragma once

#include <string>
#include <string_view>

namespace torchleak {

// Of the character that starts the text, or 0 if that is not valid UTF-8.
size_t utf8_length(std::string_view text);
// The text is valid UTF-8.
std::u16string to_utf16(std::string_view text);
size_t count_utf16_units(std::string_view text);

}  // namespace torchleak
