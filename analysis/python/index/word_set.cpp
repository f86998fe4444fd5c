#include "analysis/python/index/word_set.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <ranges>

#include "core/scanner.h"

namespace torchleak {
namespace {

constexpr size_t kGroups = 4096;

size_t group_of(Word word) { return (static_cast<uint64_t>(word) * kGroups) >> 32U; }

Word placed(size_t hash, WordPlace place) {
  return Word{static_cast<uint32_t>(((hash + static_cast<size_t>(place)) * 0x9E3779B97F4A7C15U) >> 32U)};
}

}  // namespace

Word word_of(std::string_view text, WordPlace place) {
  return placed(std::hash<std::string_view>()(text), place);
}

Word WordSet::operator[](size_t index) const {
  Word word{};
  std::memcpy(&word, hashes.data() + (index * sizeof(Word)), sizeof(Word));
  return word;
}

bool WordSet::has(Word word) const {
  return std::ranges::binary_search(std::views::iota(size_t{0}, size()), word, {},
                                    [&](size_t index) { return (*this)[index]; });
}

WordIndex::WordIndex(const std::vector<const WordSet*>& sets) : group_starts_(kGroups + 1) {
  for (const WordSet* set : sets) {
    for (size_t index = 0; index < set->size(); ++index) ++group_starts_[group_of((*set)[index]) + 1];
  }
  std::partial_sum(group_starts_.begin(), group_starts_.end(), group_starts_.begin());
  postings_.resize(group_starts_.back());
  std::vector<uint32_t> ends = group_starts_;
  for (uint32_t set = 0; set < sets.size(); ++set) {
    for (size_t index = 0; index < sets[set]->size(); ++index) {
      const Word word = (*sets[set])[index];
      postings_[ends[group_of(word)]++] = {word, set};
    }
  }
}

std::vector<uint32_t> WordIndex::sets_with(Word word) const {
  std::vector<uint32_t> sets;
  for (size_t index = group_starts_[group_of(word)]; index < group_starts_[group_of(word) + 1]; ++index) {
    if (postings_[index].word == word) sets.push_back(postings_[index].set);
  }
  return sets;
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
    if (!is_word_letter(text[at])) continue;
    const size_t begin = at;
    const std::string_view word = leading_word(text.substr(begin));
    at += word.size();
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
