// Keeps the lifetimes of the stretches of a run that can bear on its peak, and lets those of the rest go.
//
// Time is cut into windows. One stays if some code allocates in it for the first time, or at a higher level
// than that code has before. So a steady loop costs two or three steps, however long it runs.
#pragma once

#include <array>
#include <span>

#include "runner/probe/hash_cache.h"
#include "runner/probe/ledger.h"
#include "runner/probe/peak/lifetime.h"
#include "runner/probe/peak/mapped_vector.h"

namespace torchleak::probe {

class Journal {
 public:
  struct Window {
    uint64_t first = 0;
    uint64_t last = 0;
    // By side.
    std::array<uint64_t, 2> highs{};
    bool is_news = false;
  };

  // `level` is the live bytes on the block's side, with the block.
  void note_birth(const Lifetime& lifetime, Side side, uint64_t level);
  void note_death(const Lifetime& lifetime);
  void keep_this_window() { open_.is_news = true; }
  uint64_t peak_on(Side side) const { return peaks_[static_cast<size_t>(side)]; }
  // For a forked child, whose run starts now.
  void restart();

  // In order, with the one that is still open.
  std::span<const Window> windows();
  // Those that have ended and overlap a window.
  std::span<const Lifetime> ended();

 private:
  static constexpr size_t kMaxWindows = 128;

  void close_window();
  void drop_spare_windows();
  bool holds_a_peak(const Window& window) const;
  bool overlaps_a_window(const Lifetime& lifetime) const;

  std::array<Window, kMaxWindows + 2> windows_{};
  size_t closed_ = 0;
  Window open_;
  uint64_t births_in_open_ = 0;
  std::array<uint64_t, 2> peaks_{};
  std::array<uint64_t, 2> peak_times_{};
  // By a block's origin.
  HashCache<uint64_t> highs_;
  MappedVector<Lifetime> ended_;
  size_t ended_after_sweep_ = 0;
};

}  // namespace torchleak::probe
