#include "analysis/python/index/word_set.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

namespace torchleak {
namespace {

constexpr auto kIsLetter = [] {
  std::array<bool, 256> table{};
  for (size_t byte = 0; byte < table.size(); ++byte) {
    table[byte] = (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
                  (byte >= '0' && byte <= '9') || byte == '_' || byte >= 0x80;
  }
  return table;
}();

bool is_letter(char byte) { return kIsLetter[static_cast<unsigned char>(byte)]; }

Word placed(size_t hash, WordPlace place) {
  return Word{static_cast<uint32_t>(((hash + static_cast<size_t>(place)) * 0x9E3779B97F4A7C15U) >> 32U)};
}

}  // namespace

Word word_of(std::string_view text, WordPlace place) {
  return placed(std::hash<std::string_view>()(text), place);
}

// Hashes are spread evenly, so a word lies near the place that its value suggests.
bool WordSet::has(Word word) const {
  const size_t count = hashes.size() / sizeof(Word);
  if (count == 0) return false;
  const auto at = [&](size_t index) {
    Word found{};
    std::memcpy(&found, hashes.data() + (index * sizeof(Word)), sizeof(Word));
    return found;
  };
  size_t index = (static_cast<uint64_t>(word) * count) >> 32U;
  for (int guess = 0; guess < 2; ++guess) {
    const int64_t gap = static_cast<int64_t>(word) - static_cast<int64_t>(at(index));
    const auto last = static_cast<int64_t>(count) - 1;
    index = static_cast<size_t>(std::clamp<int64_t>(static_cast<int64_t>(index) + (gap * last / (int64_t{1} << 32U)), 0, last));
  }
  while (index > 0 && at(index) > word) --index;
  while (index + 1 < count && at(index) < word) ++index;
  return at(index) == word;
}

WordSet words_in(std::string_view text) {
  std::vector<Word> words;
  // Most words recur, and leaving the repeats out here makes the sort short.
  std::array<Word, 2048> recent{};
  const auto add = [&](Word word) {
    Word& known = recent[static_cast<size_t>(word) % recent.size()];
    if (known != word) words.push_back(known = word);
  };
  std::string_view previous;
  size_t header_end = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (!is_letter(text[at])) continue;
    const size_t begin = at;
    while (at < text.size() && is_letter(text[at])) ++at;
    const std::string_view word = text.substr(begin, at - begin);
    const size_t hash = std::hash<std::string_view>()(word);
    add(placed(hash, WordPlace::Anywhere));
    if (previous == "def") add(placed(hash, WordPlace::Defined));
    if (begin < header_end) add(placed(hash, WordPlace::Base));
    if (begin > 0 && text[begin - 1] == '.' && text.substr(at).starts_with('('))
      add(placed(hash, WordPlace::Called));
    if (previous == "class" && begin >= header_end && text.substr(at).starts_with('('))
      header_end = text.find("):", at);
    if (word == "import" && text.substr(at).starts_with(" *")) add(word_of(kWildcardWord));
    previous = word;
  }
  std::ranges::sort(words);
  words.erase(std::ranges::unique(words).begin(), words.end());
  return {std::string(reinterpret_cast<const char*>(words.data()), words.size() * sizeof(Word))};
}

}  // namespace torchleak
