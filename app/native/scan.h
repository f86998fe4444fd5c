// A quick look at a C++ file's words, to decide what Clang needs to parse and where its headers are.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "core/source.h"

namespace torchleak {

// Sorted, once the scan has ended.
using Words = std::vector<std::string_view>;

inline bool has_word(const Words& words, std::string_view word) {
  return std::ranges::binary_search(words, word);
}

struct Definition {
  enum class Kind : uint8_t { FileScope, Function, Macro, Kernel };

  Kind kind = Kind::FileScope;
  // A destructor has its class's name, as a constructor has.
  std::string_view name;
  // The class around it, or what its name is qualified with.
  std::string_view owner;
  Range range;
  Words words;
  // Those that stand before a parenthesis or template arguments.
  Words calls;
  // Those that follow a word such as `free` or `delete` in their statement.
  Words released;
};

// A variable with static storage.
struct StaticVariable {
  std::string_view name;
  Words type;
};

// The views point into the text. Device code has no name and no words.
struct Scan {
  // The first has all that lies outside the others, less the names that it declares.
  std::vector<Definition> definitions;
  std::vector<StaticVariable> statics;
  // Those that it defines.
  Words classes;
  // The macros that it tests to learn whether it is built for CUDA, such as `USE_CUDA`.
  Words cuda_switches;
  std::vector<std::string_view> includes;
};

Scan scan_native(std::string_view text, const std::vector<std::string>& destroying_words);
// A quick test of whether one of the verbs may be a part of the word, in either case.
bool may_say_any(std::string_view word, const std::vector<std::string>& verbs);

}  // namespace torchleak
