// The words of a file's text, so that a search for a name opens only the files that have it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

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

  size_t size() const { return hashes.size() / sizeof(Word); }
  Word operator[](size_t index) const;
  bool has(Word word) const;
};

WordSet words_in(std::string_view text);

// From a word to the sets that have it.
class WordIndex {
 public:
  explicit WordIndex(const std::vector<const WordSet*>& sets);

  // Their positions, in order.
  std::vector<uint32_t> sets_with(Word word) const;

 private:
  struct Posting {
    Word word{};
    uint32_t set = 0;
  };

  // Grouped by the upper bits of the word.
  std::vector<Posting> postings_;
  std::vector<uint32_t> group_starts_;
};

}  // namespace torchleak
