// The words of a file's text, so that a search for a name opens only the files that have it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace torchleak {

// Where a word must stand to match.
enum class WordPlace : uint8_t {
  Anywhere,
  Defined,  // after `def`
  Called,   // as in `.word(`
  Base,     // in the header of a class
};

// A hash. Two words may share one, so a match is only a reason to look.
enum class Word : uint32_t {};

// What a file with an `import *` has.
inline constexpr std::string_view kWildcardWord = "*";

Word word_of(std::string_view text, WordPlace place = WordPlace::Anywhere);

struct WordSet {
  // Sorted, in the machine's own byte order, so that the cache loads them with one copy.
  std::string hashes;

  bool has(Word word) const;
};

WordSet words_in(std::string_view text);

}  // namespace torchleak
