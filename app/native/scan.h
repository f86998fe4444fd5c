// A quick look at a C++ file's words, to decide whether Clang needs to parse it and where its headers are.
#pragma once

#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

namespace torchleak {

// The views point into the text.
struct Scan {
  std::unordered_set<std::string_view> words;
  // Names that stand before a parameter list and a body.
  std::unordered_set<std::string_view> defined;
  std::vector<std::string_view> includes;
  // The words of each `#define`, starting with the name.
  std::vector<std::vector<std::string_view>> macros;
};

Scan scan_native(std::string_view text);
// The end of the comment or literal that starts at `at`; `at` if none does.
size_t skip_inert(std::string_view text, size_t at);

}  // namespace torchleak
