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
    if ((lifetime.flags & kNovel) != 0) sides_[side_of(lifetime)].novel_bytes -= lifetime.size;
    lifetime.flags &= ~kNovel;
  }

  void enter(Lifetime& lifetime) {
    if (seen_.find(lifetime.state) != nullptr) return;
    sides_[side_of(lifetime)].novel_bytes += lifetime.size;
    lifetime.flags |= kNovel;
  }

  // For each new block, with the peak so far on its side. If it says yes, `live` count as seen.
  bool claim_search(const Lifetime& newest, uint64_t peak, std::span<Lifetime> live) {
    Levels& side = sides_[side_of(newest)];
    side.births_below_peak = peak > side.peak ? 0 : side.births_below_peak + 1;
    side.peak = peak;
    // Equal layers pile up blocks in one state.
    const uint64_t rise = peak - std::min(peak, side.searched_peak);
    const uint64_t novel = std::max(side.novel_bytes, rise);
    const bool is_past_peak =
        side.births_below_peak >= kBirthsPastPeak && rise >= part_of(peak, kPartsPastPeak);
    const bool is_novel = is_past_peak || novel >= part_of(peak, kUsualParts);
    if (++births_since_ < patience_ && !is_novel) return false;
    if (now() < rests_until_ && novel < part_of(peak, kUrgentParts)) return false;
    patience_ = is_novel ? kFirstPatience : kPatienceFactor * patience_;
    births_since_ = 0;
    side.searched_peak = peak;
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
  struct Levels {
    uint64_t novel_bytes;
    uint64_t peak;
    uint64_t searched_peak;
    uint64_t births_below_peak;
  };

  static constexpr uint64_t kLeastBytes = 64 << 10;
  // One part in so many of the peak.
  static constexpr uint64_t kUsualParts = 12;
  static constexpr uint64_t kUrgentParts = 4;
  static constexpr uint64_t kPartsPastPeak = 50;
  static constexpr uint64_t kBirthsPastPeak = 6;
  static constexpr uint64_t kFirstPatience = 16;
  static constexpr uint64_t kPatienceFactor = 6;

  static uint64_t part_of(uint64_t peak, uint64_t parts) { return std::max(kLeastBytes, peak / parts); }
  static size_t side_of(const Lifetime& lifetime) { return lifetime.flags & kOnDevice; }

  static double now() {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
  }

  HashCache<bool> seen_;
  std::array<Levels, 2> sides_{};
  uint64_t births_since_ = 0;
  uint64_t patience_ = kFirstPatience;
  double rests_until_ = 0;
};

}  // namespace torchleak::probe
