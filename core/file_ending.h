// Tells a file's kind by the end of its name, in any case: Windows and old archives give `TRAIN.PY`.
#pragma once

#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <string_view>

namespace torchleak {

// `endings` are in lower case.
inline bool has_ending(std::string_view path, std::initializer_list<std::string_view> endings) {
  return std::ranges::any_of(endings, [&](std::string_view ending) {
    return path.size() >= ending.size() &&
           std::ranges::equal(path.substr(path.size() - ending.size()), ending, {},
                              [](unsigned char letter) { return static_cast<char>(std::tolower(letter)); });
  });
}

}  // namespace torchleak
