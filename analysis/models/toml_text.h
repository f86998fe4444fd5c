// Parses TOML that users wrote.
#pragma once

#include <toml++/toml.h>

namespace torchleak {

// Throws toml::parse_error, also for keys nested so deeply that the library would run out of stack.
inline toml::table parse_toml(std::string_view text) {
  constexpr size_t kMaxDotsInKey = 1000;
  // Inline tables nest keys in keys, so those with more dots than this share the limit.
  constexpr size_t kUsualDotsInKey = 16;
  toml::source_index line = 1;
  size_t dots_in_long_keys = 0;
  size_t dots = 0;
  for (const char letter : text) {
    if (letter == '\n') ++line;
    if (letter == '=' && dots > kUsualDotsInKey) dots_in_long_keys += dots;
    if (letter == '\n' || letter == '=' || letter == ',') dots = 0;
    if ((letter == '.' && ++dots > kMaxDotsInKey) || dots_in_long_keys > kMaxDotsInKey)
      throw toml::parse_error("a key is nested too deeply", toml::source_position{line, 1});
  }
  return toml::parse(text);
}

}  // namespace torchleak
