// A hash table from symbols, in one array. For large tables that are built and dropped in every check.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "core/symbol.h"

namespace torchleak {

// The empty symbol is no key. An insertion moves the values.
template <typename Value>
class SymbolMap {
 public:
  size_t size() const { return size_; }

  const Value* find(Symbol key) const {
    const Entry& entry = entries_[place_of(key)];
    return entry.first.empty() ? nullptr : &entry.second;
  }

  // The key's value, and whether it is the one given.
  std::pair<Value&, bool> try_emplace(Symbol key, Value value) {
    if (2 * size_ >= entries_.size()) {
      for (Entry& entry : std::exchange(entries_, std::vector<Entry>(4 * entries_.size()))) {
        if (!entry.first.empty()) entries_[place_of(entry.first)] = std::move(entry);
      }
    }
    Entry& entry = entries_[place_of(key)];
    const bool is_new = entry.first.empty();
    if (is_new) entry = {key, std::move(value)};
    size_ += is_new ? 1 : 0;
    return {entry.second, is_new};
  }

 private:
  using Entry = std::pair<Symbol, Value>;

  size_t place_of(Symbol key) const {
    const size_t mask = entries_.size() - 1;
    size_t place = (uint64_t{key.hash()} * 0x9E3779B97F4A7C15U >> 32U) & mask;
    while (entries_[place].first != key && !entries_[place].first.empty()) place = (place + 1) & mask;
    return place;
  }

  std::vector<Entry> entries_ = std::vector<Entry>(64);
  size_t size_ = 0;
};

}  // namespace torchleak
