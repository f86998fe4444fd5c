// The live blocks by address. Its storage is mapped directly, since it is used from inside malloc.
#pragma once

#include <sys/mman.h>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

namespace torchleak::probe {

struct Block {
  uint64_t address = 0;
  uint64_t size = 0;
  // Counts allocations, so it tells a block from a later one at the same address.
  uint64_t serial = 0;
  uint64_t site = 0;
};

inline size_t scatter(uint64_t value) { return (value * 0x9E3779B97F4A7C15ULL) >> 32U; }

inline uint64_t mixed(uint64_t hash, uint64_t value) {
  return (std::rotl(hash, 23) ^ value) * 0x9E3779B97F4A7C15ULL;
}

// Linear probing with no tombstones, so its size follows the live blocks and not their history.
template <typename Entry>
class AddressTable {
 public:
  // False if there is no memory for it.
  bool insert(const Entry& entry) {
    if (2 * (count_ + 1) > capacity_ && !grow()) return false;
    Entry& slot = slots_[index_of(entry.address)];
    if (slot.address == 0) ++count_;
    slot = entry;
    return true;
  }

  // The address is 0 if there is none.
  Entry find(uint64_t address) const { return capacity_ == 0 ? Entry{} : slots_[index_of(address)]; }

  // Null if there is none. It is valid until the table changes.
  Entry* lookup(uint64_t address) {
    Entry* slot = capacity_ == 0 ? nullptr : &slots_[index_of(address)];
    return slot != nullptr && slot->address != 0 ? slot : nullptr;
  }

  Entry erase(uint64_t address) {
    const Entry found = find(address);
    if (found.address == 0) return found;
    size_t hole = index_of(address);
    for (size_t next = wrap(hole + 1); slots_[next].address != 0; next = wrap(next + 1)) {
      if (wrap(next - scatter(slots_[next].address)) < wrap(next - hole)) continue;
      slots_[hole] = slots_[next];
      hole = next;
    }
    slots_[hole] = {};
    --count_;
    return found;
  }

  size_t capacity() const { return capacity_; }
  // Those that are free are all zero.
  std::span<Entry> slots() const { return {slots_, capacity_}; }

 private:
  size_t wrap(size_t index) const { return index & (capacity_ - 1); }

  size_t index_of(uint64_t address) const {
    size_t index = wrap(scatter(address));
    while (slots_[index].address != 0 && slots_[index].address != address) index = wrap(index + 1);
    return index;
  }

  bool grow() {
    Entry* const old_slots = slots_;
    const size_t old_capacity = capacity_;
    const size_t capacity = old_capacity == 0 ? 4096 : 2 * old_capacity;
    void* memory =
        mmap(nullptr, capacity * sizeof(Entry), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return false;
    slots_ = static_cast<Entry*>(memory);
    capacity_ = capacity;
    for (size_t index = 0; index < old_capacity; ++index) {
      if (old_slots[index].address != 0) slots_[index_of(old_slots[index].address)] = old_slots[index];
    }
    if (old_slots != nullptr) munmap(old_slots, old_capacity * sizeof(Entry));
    return true;
  }

  Entry* slots_ = nullptr;
  size_t capacity_ = 0;
  size_t count_ = 0;
};

using BlockTable = AddressTable<Block>;

}  // namespace torchleak::probe
