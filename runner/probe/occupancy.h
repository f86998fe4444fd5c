// Lets most calls of free() see that their block was never recorded, without a lock or a cache miss.
#pragma once

#include <array>
#include <atomic>

#include "runner/probe/block_table.h"

namespace torchleak::probe {

// `add` and `remove` need the probe's lock.
class Occupancy {
 public:
  void add(uint64_t address) {
    if (const size_t entry = entry_of(address); counts_[entry]++ == 0) flip(entry);
  }

  void remove(uint64_t address) {
    if (const size_t entry = entry_of(address); --counts_[entry] == 0) flip(entry);
  }

  bool may_have(uint64_t address) const {
    const size_t entry = entry_of(address);
    return (words_[entry / kWordBits].load(std::memory_order_relaxed) & bit_of(entry)) != 0;
  }

 private:
  static constexpr size_t kEntries = size_t{1} << 16U;
  static constexpr size_t kWordBits = 64;

  static size_t entry_of(uint64_t address) { return scatter(address) % kEntries; }
  static uint64_t bit_of(size_t entry) { return uint64_t{1} << (entry % kWordBits); }

  void flip(size_t entry) {
    std::atomic<uint64_t>& word = words_[entry / kWordBits];
    word.store(word.load(std::memory_order_relaxed) ^ bit_of(entry), std::memory_order_relaxed);
  }

  // How many live blocks hash to each entry, and one bit for whether any does.
  std::array<uint32_t, kEntries> counts_{};
  std::array<std::atomic<uint64_t>, kEntries / kWordBits> words_{};
};

}  // namespace torchleak::probe
