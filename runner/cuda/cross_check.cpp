#include "runner/cuda/cross_check.h"

#include <algorithm>

namespace torchleak::cuda {

void CrossCheck::shift(uint64_t address, int64_t change) {
  int64_t& balance = balances_[address];
  if (balance * change < 0) ++matched_;
  balance += change;
  if (balance == 0) balances_.erase(address);
}

void CrossCheck::expect(uint64_t address) {
  ++expected_;
  shift(address, 1);
}

void CrossCheck::receive(const Delivery& delivery) {
  dropped_ += delivery.dropped;
  for (const MemoryRecord& record : delivery.records) {
    if (record.has_pool) pools_[record.pool] = record.pool_bytes;
    if (record.has_pool && record.pool_bytes == 0) pools_.erase(record.pool);
    if (record.is_allocation) shift(record.address, -1);
    // The end of a block that no callback announced, such as one of the driver's own.
    const auto balance = balances_.find(record.address);
    if (record.is_release && balance != balances_.end() && balance->second < 0) balances_.erase(balance);
    release_waiting();
  }
}

void CrossCheck::await(uint64_t clock, uint64_t step) {
  waiting_.push_back({{clock, step}, expected_});
  release_waiting();
}

void CrossCheck::release_waiting() {
  for (; !waiting_.empty() && waiting_.front().expected <= matched_; waiting_.pop_front()) {
    Corroboration& sample = corroborated_.emplace_back(waiting_.front().sample);
    for (const auto& [pool, bytes] : pools_) sample.pool_bytes += bytes;
  }
}

uint64_t CrossCheck::unannounced(const Ledger& ledger) const {
  return static_cast<uint64_t>(std::ranges::count_if(
      balances_, [&](const auto& entry) { return entry.second < 0 && !ledger.knows_address(entry.first); }));
}

}  // namespace torchleak::cuda
