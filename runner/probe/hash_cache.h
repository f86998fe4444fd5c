// A table of fixed size for values that can be worked out again. It starts afresh when it is half full.
#pragma once

#include <array>

#include "runner/probe/block_table.h"

namespace torchleak::probe {

// No key is 0.
template <typename Value>
class HashCache {
 public:
  const Value* find(uint64_t key) const {
    const Entry& entry = entries_[index_of(key)];
    return entry.key == 0 ? nullptr : &entry.value;
  }

  Value& operator[](uint64_t key) {
    if (2 * count_ == entries_.size()) clear();
    Entry& entry = entries_[index_of(key)];
    count_ += entry.key == 0 ? 1 : 0;
    entry.key = key;
    return entry.value;
  }

  void clear() {
    entries_.fill({});
    count_ = 0;
  }

 private:
  struct Entry {
    uint64_t key = 0;
    Value value{};
  };

  size_t index_of(uint64_t key) const {
    size_t index = scatter(key) % entries_.size();
    while (entries_[index].key != 0 && entries_[index].key != key) index = (index + 1) % entries_.size();
    return index;
  }

  std::array<Entry, size_t{1} << 15U> entries_{};
  size_t count_ = 0;
};

}  // namespace torchleak::probe
