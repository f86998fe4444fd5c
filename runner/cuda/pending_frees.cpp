#include "runner/cuda/pending_frees.h"

namespace torchleak::cuda {

void PendingFrees::add(const Holding& holding, uint64_t stream, uint64_t context) {
  const Resource& block = holding.resource;
  if (block.kind != Kind::Ordered || block.stream == stream) return;
  note_reuse(block.key, block.bytes);
  ledger_.change_pending(holding.site, static_cast<int64_t>(block.bytes));
  const Position position{stream, ledger_.now()};
  by_address_[block.key] = {block.bytes, holding.site, context, position};
  queues_[position] = block.key;
}

PendingFrees::Frees::iterator PendingFrees::settle(Frees::iterator free) {
  ledger_.change_pending(free->second.site, -static_cast<int64_t>(free->second.bytes));
  queues_.erase(free->second.position);
  return by_address_.erase(free);
}

void PendingFrees::note_reuse(uint64_t address, uint64_t bytes) {
  auto free = by_address_.lower_bound(address);
  if (free != by_address_.begin() && std::prev(free)->first + std::prev(free)->second.bytes > address) --free;
  while (free != by_address_.end() && free->first < address + bytes) free = settle(free);
}

void PendingFrees::settle_stream(uint64_t stream, Moment until) {
  const Position last{stream, until};
  for (auto next = queues_.lower_bound({stream, 0}); next != queues_.end() && next->first <= last;)
    settle(by_address_.find((next++)->second));
}

void PendingFrees::settle_context(uint64_t context, Moment until) {
  for (auto free = by_address_.begin(); free != by_address_.end();) {
    const bool is_done = free->second.context == context && free->second.position.second <= until;
    free = is_done ? settle(free) : std::next(free);
  }
}

void PendingFrees::record_event(uint64_t event, uint64_t stream) {
  forget_event(event);
  if (!queues_.empty()) events_[event] = {stream, ledger_.now()};
}

void PendingFrees::settle_event(uint64_t event) {
  if (const auto found = events_.extract(event)) settle_stream(found.mapped().first, found.mapped().second);
}

}  // namespace torchleak::cuda
