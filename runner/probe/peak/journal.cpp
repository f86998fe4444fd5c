#include "runner/probe/peak/journal.h"

#include <tuple>

namespace torchleak::probe {
namespace {

constexpr uint64_t kBirthsInWindow = 1024;
// A level is news if it is higher by one part in so many.
constexpr uint64_t kLeastRise = 100;
constexpr size_t kLeastToSweep = 8192;

}  // namespace

void Journal::note_birth(const Lifetime& lifetime, Side side, uint64_t level) {
  if (births_in_open_ == kBirthsInWindow) close_window();
  if (births_in_open_++ == 0) open_.first = lifetime.birth;
  open_.last = lifetime.birth;
  const auto index = static_cast<size_t>(side);
  open_.highs[index] = std::max(open_.highs[index], level);
  if (level > peaks_[index]) {
    peaks_[index] = level;
    peak_times_[index] = lifetime.birth;
  }
  if (uint64_t& high = highs_[lifetime.origin]; level > high + high / kLeastRise) {
    high = level;
    open_.is_news = true;
  }
}

void Journal::note_death(const Lifetime& lifetime) {
  ended_.push_back(lifetime);
  if (ended_.size() >= kLeastToSweep + 2 * ended_after_sweep_) ended();
}

void Journal::restart() {
  closed_ = births_in_open_ = ended_after_sweep_ = 0;
  open_ = {.is_news = true};
  peaks_ = peak_times_ = {};
  ended_.clear();
}

void Journal::close_window() {
  windows_[closed_++] = open_;
  open_ = {};
  births_in_open_ = 0;
  drop_spare_windows();
}

void Journal::drop_spare_windows() {
  const auto is_spare = [&](const Window& window) { return !window.is_news && !holds_a_peak(window); };
  closed_ = std::remove_if(windows_.begin(), windows_.begin() + closed_, is_spare) - windows_.begin();
  if (closed_ <= kMaxWindows) return;
  const auto worth = [&](const Window& window) {
    return std::tuple(holds_a_peak(window), window.highs[1], window.highs[0]);
  };
  auto* lowest = std::ranges::min_element(windows_.begin(), windows_.begin() + closed_, {}, worth);
  std::copy(lowest + 1, windows_.begin() + closed_--, lowest);
}

bool Journal::holds_a_peak(const Window& window) const {
  return std::ranges::any_of(peak_times_,
                             [&](uint64_t time) { return window.first <= time && time <= window.last; });
}

bool Journal::overlaps_a_window(const Lifetime& lifetime) const {
  const auto* end = windows_.begin() + closed_;
  const auto* next = std::ranges::lower_bound(windows_.begin(), end, lifetime.birth, {}, &Window::last);
  return (next == end ? open_.first : next->first) <= lifetime.death;
}

std::span<const Journal::Window> Journal::windows() {
  windows_[closed_] = open_;
  return {windows_.data(), closed_ + (births_in_open_ > 0 ? 1 : 0)};
}

std::span<const Lifetime> Journal::ended() {
  ended_.erase_if([&](const Lifetime& lifetime) { return !overlaps_a_window(lifetime); });
  ended_after_sweep_ = ended_.size();
  return {ended_.begin(), ended_.size()};
}

}  // namespace torchleak::probe
