// Stream-ordered frees that may still keep their memory from being used again.
//
// Asking the GPU would take CUDA calls from inside a callback. So a free is pending until the program has
// waited for it or the pool has handed its address out again. One on the block's own stream never is.
#pragma once

#include "runner/cuda/ledger.h"

namespace torchleak::cuda {

class PendingFrees {
 public:
  explicit PendingFrees(Ledger& ledger) : ledger_(ledger) {}

  void add(const Holding& holding, uint64_t stream, uint64_t context);
  void note_reuse(uint64_t address, uint64_t bytes);
  void settle_stream(uint64_t stream, Moment until);
  void settle_context(uint64_t context, Moment until);
  void record_event(uint64_t event, uint64_t stream);
  void settle_event(uint64_t event);
  void forget_event(uint64_t event) { events_.erase(event); }

 private:
  // A stream, and a moment in its queue.
  using Position = std::pair<uint64_t, Moment>;

  struct Free {
    uint64_t bytes = 0;
    size_t site = 0;
    uint64_t context = 0;
    Position position;
  };
  using Frees = std::map<uint64_t, Free>;

  Frees::iterator settle(Frees::iterator free);

  Ledger& ledger_;
  Frees by_address_;
  std::map<Position, uint64_t> queues_;
  std::map<uint64_t, Position> events_;
};

}  // namespace torchleak::cuda
