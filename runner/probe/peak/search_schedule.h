// Decides when the agent should look for holders, since only it can, and a search takes a while.
//
// Code that repeats leaves its blocks in the same states, with the same holders. So a search is due when
// enough bytes are in states that none has seen, or the peak has risen by as many, and then ever more rarely,
// to see who keeps what stays.
#pragma once

#include <ctime>

#include "runner/probe/hash_cache.h"
#include "runner/probe/peak/lifetime.h"

namespace torchleak::probe {

class SearchSchedule {
 public:
  // Call these around each change of a block's state.
  void leave(Lifetime& lifetime) {
    if ((lifetime.flags & kNovel) != 0) novel_bytes_[side_of(lifetime)] -= lifetime.size;
    lifetime.flags &= ~kNovel;
  }

  void enter(Lifetime& lifetime) {
    if (seen_.find(lifetime.state) != nullptr) return;
    novel_bytes_[side_of(lifetime)] += lifetime.size;
    lifetime.flags |= kNovel;
  }

  // For each new block, with the peak so far on its side. If it says yes, `live` count as seen.
  bool claim_search(const Lifetime& newest, uint64_t peak, std::span<Lifetime> live) {
    uint64_t& searched_peak = searched_peaks_[side_of(newest)];
    // Equal layers pile up blocks in one state.
    const uint64_t novel = std::max(novel_bytes_[side_of(newest)], peak - std::min(peak, searched_peak));
    const bool is_novel = novel >= std::max(kLeastBytes, peak / kUsualParts);
    if (++births_since_ < patience_ && !is_novel) return false;
    if (now() < rests_until_ && novel < std::max(kLeastBytes, peak / kUrgentParts)) return false;
    patience_ = is_novel ? kFirstPatience : kPatienceFactor * patience_;
    births_since_ = 0;
    searched_peak = peak;
    for (Lifetime& lifetime : live) {
      if ((lifetime.flags & kNovel) != 0) seen_[lifetime.state] = true;
      leave(lifetime);
    }
    return true;
  }

  // Meanwhile only a large change gets a search.
  void rest_for(double seconds) { rests_until_ = now() + seconds; }
  bool is_steady() const { return patience_ > kFirstPatience; }

 private:
  static constexpr uint64_t kLeastBytes = 64 << 10;
  // One part in so many of the peak.
  static constexpr uint64_t kUsualParts = 12;
  static constexpr uint64_t kUrgentParts = 4;
  static constexpr uint64_t kFirstPatience = 16;
  static constexpr uint64_t kPatienceFactor = 6;

  static size_t side_of(const Lifetime& lifetime) { return lifetime.flags & kOnDevice; }

  static double now() {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
  }

  HashCache<bool> seen_;
  std::array<uint64_t, 2> novel_bytes_{};
  std::array<uint64_t, 2> searched_peaks_{};
  uint64_t births_since_ = 0;
  uint64_t patience_ = kFirstPatience;
  double rests_until_ = 0;
};

}  // namespace torchleak::probe
