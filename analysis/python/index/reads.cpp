#include "analysis/python/index/reads.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/sort_unique.h"

namespace torchleak {
namespace {

thread_local ReadLog* current = nullptr;

// The same few things are read over and over.
template <typename Item>
void add_unless_recent(std::vector<Item>& items, const Item& item) {
  constexpr size_t kRecent = 8;
  const auto first = items.end() - static_cast<ptrdiff_t>(std::min(items.size(), kRecent));
  if (std::find(first, items.end(), item) == items.end()) items.push_back(item);
}

}  // namespace

ReadLog::ReadLog() : outer_(std::exchange(current, this)) {}
ReadLog::~ReadLog() { current = outer_; }

void ReadLog::note_file(uint32_t file) {
  if (current != nullptr) add_unless_recent(current->own_.files, file);
}

void ReadLog::note(Word word) {
  if (current != nullptr) add_unless_recent(current->own_.words, word);
}

void ReadLog::note(const Question& question) {
  if (current != nullptr) add_unless_recent(current->questions_, question);
}

void ReadLog::note(const Reads& reads) {
  if (current != nullptr) add_unless_recent(current->of_answers_, &reads);
}

Reads ReadLog::reads() {
  sort_unique(of_answers_);
  for (const Reads* reads : std::exchange(of_answers_, {})) {
    own_.files.insert(own_.files.end(), reads->files.begin(), reads->files.end());
    own_.words.insert(own_.words.end(), reads->words.begin(), reads->words.end());
  }
  sort_unique(own_.files);
  sort_unique(own_.words);
  return own_;
}

std::vector<Question> ReadLog::questions() {
  sort_unique(questions_, [](const Question& it) { return std::tuple(it.code, it.kind, it.name.hash()); });
  return questions_;
}

}  // namespace torchleak
