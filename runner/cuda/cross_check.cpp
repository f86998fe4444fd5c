#include "runner/cuda/cross_check.h"

#include <algorithm>

namespace torchleak::cuda {
namespace {

// Far more than can come while one call returns.
constexpr size_t kMaxSetAside = 4096;

}  // namespace

void CrossCheck::shift(uint64_t address, int64_t change) {
  int64_t& balance = balances_[address];
  if (balance * change < 0) ++matched_;
  balance += change;
  if (balance == 0) balances_.erase(address);
}

void CrossCheck::expect(uint64_t address, Moment began) {
  ++expected_;
  // What was set aside before the call began cannot be its record.
  const auto recent = std::ranges::lower_bound(set_aside_, began, {}, &SetAside::moment);
  const auto own = std::ranges::find(recent, set_aside_.end(), address, &SetAside::address);
  if (own == set_aside_.end()) return shift(address, 1);
  set_aside_.erase(own);
  ++matched_;
}

// The release ends a block that no callback announces, such as one of the driver's own. Or it is a late one,
// of the address's last block, and the callback of the new block is still to come.
void CrossCheck::set_aside(uint64_t address, Moment now) {
  const auto balance = balances_.find(address);
  if (balance == balances_.end() || balance->second > 0) return;
  set_aside_.insert(set_aside_.end(), static_cast<size_t>(-balance->second), {address, now});
  balances_.erase(balance);
  while (set_aside_.size() > kMaxSetAside) set_aside_.pop_front();
}

void CrossCheck::receive(const Delivery& delivery, Moment now) {
  dropped_ += delivery.dropped;
  for (const MemoryRecord& record : delivery.records) {
    if (record.has_pool) pools_[record.pool] = record.pool_bytes;
    if (record.has_pool && record.pool_bytes == 0) pools_.erase(record.pool);
    if (record.is_allocation) shift(record.address, -1);
    if (record.is_release) set_aside(record.address, now);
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
