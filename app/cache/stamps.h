// Tells from a file's metadata that it has not changed.
#pragma once

#include <chrono>
#include <mutex>
#include <span>
#include <unordered_map>

#include "core/digest.h"
#include "core/symbol.h"

namespace torchleak {

// A file that was written a moment ago could be written again with no change to its times.
inline constexpr Digest kUnsettled = 0;

// For one check: it must be made before the files are read. Safe from any thread.
class Stamps {
 public:
  Digest of(const char* path) const;
  // Missing files count too. Each is looked at once.
  Digest of_all(std::span<const Symbol> paths);
  bool still_match(std::span<const Symbol> paths, Digest known) {
    return known != kUnsettled && of_all(paths) == known;
  }

 private:
  std::chrono::system_clock::time_point start_ = std::chrono::system_clock::now();
  std::mutex mutex_;
  std::unordered_map<Symbol, Digest> known_;
};

// These two trust the times, however recent. This one stays the same when the file gets a new hard link.
Digest identity_of(const char* path);
// This one has the time of the last change of any kind, which cannot be set back.
Digest history_of(const char* path);

}  // namespace torchleak
