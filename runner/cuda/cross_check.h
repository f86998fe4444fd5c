// Matches the allocations that callbacks announce with CUPTI's records, which come later and in any order.
//
// It pairs them by address: the headers do not say whose correlation id a record carries when the runtime
// calls the driver. A record can also come before its callback, if another thread flushes during the call.
#pragma once

#include <deque>
#include <utility>

#include "runner/cuda/activity.h"
#include "runner/cuda/ledger.h"

namespace torchleak::cuda {

// A sample for which every allocation so far has its record.
struct Corroboration {
  uint64_t clock = 0;
  uint64_t step = 0;
  // What the stream-ordered pools had taken from the device by then.
  uint64_t pool_bytes = 0;
};

class CrossCheck {
 public:
  void expect(uint64_t address, Moment began);
  void receive(const Delivery& delivery, Moment now);
  void await(uint64_t clock, uint64_t step);
  // Those since the last call.
  std::vector<Corroboration> take_corroborations() { return std::exchange(corroborated_, {}); }
  void forget_samples() { waiting_.clear(); }
  bool is_waiting() const { return !waiting_.empty(); }

  uint64_t expected() const { return expected_; }
  uint64_t missing() const { return expected_ - matched_; }
  uint64_t dropped() const { return dropped_; }
  // Live blocks that have a record, and that no callback announced.
  uint64_t unannounced(const Ledger& ledger) const;

 private:
  struct Waiting {
    Corroboration sample;
    uint64_t expected = 0;
  };

  struct SetAside {
    uint64_t address = 0;
    Moment moment = 0;
  };

  void shift(uint64_t address, int64_t change);
  void set_aside(uint64_t address, Moment now);
  void release_waiting();

  // Callbacks less records, where that is not 0.
  std::map<uint64_t, int64_t> balances_;
  // The latest records that had no callback yet when a release of their address came, oldest first.
  std::deque<SetAside> set_aside_;
  std::map<std::pair<uint64_t, uint32_t>, uint64_t> pools_;
  std::deque<Waiting> waiting_;
  std::vector<Corroboration> corroborated_;
  uint64_t expected_ = 0;
  uint64_t matched_ = 0;
  uint64_t dropped_ = 0;
};

}  // namespace torchleak::cuda
