// Entries on disk, by key. Whatever goes wrong with one, it is simply not there.
#pragma once

#include <atomic>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/digest.h"

namespace torchleak {

// Safe from any thread, and beside other processes.
class CacheFolder {
 public:
  // With an empty path, or one that cannot be used, it holds nothing.
  CacheFolder(const std::filesystem::path& path, bool may_write);

  bool takes_entries() const { return may_write_ && !entries_.empty(); }
  std::optional<std::string> get(Digest key) const;
  void put(Digest key, std::string bytes);
  // If entries were added, removes the old ones that are not `wanted`.
  void trim(const std::vector<Digest>& wanted) const;

 private:
  std::string name_of(Digest key) const;

  std::filesystem::path entries_;
  bool may_write_;
  Digest seal_ = 0;
  std::atomic<bool> has_grown_ = false;
};

}  // namespace torchleak
