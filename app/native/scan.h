// A quick look at a C++ file's words, to decide whether Clang needs to parse it and where its headers and
// comments are.
#pragma once

#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "core/layout.h"

namespace torchleak {

// The views point into the text.
struct Scan {
  std::unordered_set<std::string_view> words;
  // Names that stand before a parameter list and a body.
  std::unordered_set<std::string_view> defined;
  std::vector<std::string_view> includes;
};

Scan scan_native(std::string_view text);
Layout native_layout(std::string_view text);

}  // namespace torchleak
