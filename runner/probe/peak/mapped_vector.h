// A vector whose storage is mapped directly, since it is used from inside malloc.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstddef>

namespace torchleak::probe {

template <typename Item>
class MappedVector {
 public:
  // False if there is no memory for it.
  bool push_back(const Item& item) {
    if (size_ == capacity_ && !grow()) return false;
    items_[size_++] = item;
    return true;
  }

  void erase_if(const auto& predicate) { size_ = std::remove_if(begin(), end(), predicate) - begin(); }
  void clear() { size_ = 0; }

  size_t size() const { return size_; }
  Item* begin() const { return items_; }
  Item* end() const { return items_ + size_; }

 private:
  bool grow() {
    const size_t capacity = capacity_ == 0 ? 1024 : 2 * capacity_;
    const size_t bytes = capacity * sizeof(Item);
    void* memory = items_ == nullptr
                       ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                       : mremap(items_, capacity_ * sizeof(Item), bytes, MREMAP_MAYMOVE);
    if (memory == MAP_FAILED) return false;
    items_ = static_cast<Item*>(memory);
    capacity_ = capacity;
    return true;
  }

  Item* items_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace torchleak::probe
