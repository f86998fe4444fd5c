// The live CUDA resources of the process, and their totals by the site that made them.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>

#include "runner/cuda/origin.h"

namespace torchleak::cuda {

// Counts the ledger's changes. A release names the moment at which its call began: by the time it returns,
// another thread may have been given the same address.
using Moment = uint64_t;

struct Site {
  Origin origin;
  uint64_t bytes = 0;
  uint64_t count = 0;
  // Bytes whose free is queued on another stream than they came from.
  uint64_t pending = 0;
  // How many went only because their context did.
  uint64_t abandoned = 0;
  Moment changed = 0;
};

struct Resource {
  Kind kind = Kind::Device;
  // An address or a handle.
  uint64_t key = 0;
  uint64_t bytes = 0;
  // Only for stream-ordered memory.
  uint64_t stream = 0;
  // 0 if it outlives contexts.
  uint64_t context = 0;
};

struct Holding {
  Resource resource;
  size_t site = 0;
  bool is_tensor = false;
};

class Ledger {
 public:
  Ledger() = default;
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;

  // The one member that needs no lock.
  Moment now() const { return now_; }

  size_t number_of(Origin origin);
  void acquire(const Resource& resource, size_t site_number);
  // Memory is paired by address, whichever function frees it. Unknown keys are passed over.
  std::optional<Holding> release(Kind kind, uint64_t key, Moment began);
  // Virtual memory lives until its handles are released and its mappings are gone, in any order.
  void map(uint64_t address, uint64_t bytes, uint64_t handle);
  void unmap(uint64_t address, uint64_t bytes, Moment began);
  void retain_mapped(uint64_t address, uint64_t handle);
  void close_context(uint64_t context);
  void change_pending(size_t site, int64_t bytes);

  bool knows_address(uint64_t address) const;
  const std::vector<Site>& sites() const { return sites_; }

 private:
  struct Entry {
    std::shared_ptr<const Holding> holding;
    Moment made = 0;
  };
  struct Mapping : Entry {
    uint64_t bytes = 0;
  };

  void give_back(const Holding& holding);

  std::atomic<Moment> now_ = 0;
  std::vector<Site> sites_;
  std::map<Origin, size_t> site_numbers_;
  // A retained handle appears once for each release that it needs.
  std::multimap<std::pair<Kind, uint64_t>, Entry> entries_;
  std::map<uint64_t, Mapping> mappings_;
};

}  // namespace torchleak::cuda
