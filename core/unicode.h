// UTF-16, in which editors and GitHub count.
#pragma once

#include <string>
#include <string_view>

namespace torchleak {

// The text is valid UTF-8.
std::u16string to_utf16(std::string_view text);
size_t count_utf16_units(std::string_view text);

}  // namespace torchleak
