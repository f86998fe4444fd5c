// Tells a process which of its blocks a forked child has read, as a DataLoader worker reads the dataset.
#pragma once

#include <sys/mman.h>

#include <atomic>
#include <cstdint>

namespace torchleak::probe {

class ChildReads {
 public:
  // Call it in the first process, and then in each child, with the ledger's serial number.
  void start(uint64_t serial) {
    if (marks_ != nullptr) {
      inherited_until_ = serial;
      return;
    }
    void* memory = mmap(nullptr, kMarks, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory != MAP_FAILED) marks_ = static_cast<std::atomic<bool>*>(memory);
  }

  void note_use(uint64_t birth) const {
    if (birth <= inherited_until_) marks_[birth % kMarks].store(true, std::memory_order_relaxed);
  }

  // It can say yes for another block, which only hides some waste.
  bool has(uint64_t birth) const {
    return marks_ != nullptr && marks_[birth % kMarks].load(std::memory_order_relaxed);
  }

 private:
  // A prime, so that the blocks of a loop do not keep falling on one mark.
  static constexpr uint64_t kMarks = 1048573;

  std::atomic<bool>* marks_ = nullptr;
  uint64_t inherited_until_ = 0;
};

}  // namespace torchleak::probe
