#include "runner/cuda/ledger.h"

#include <algorithm>

#include "runner/cuda/host_probe.h"

namespace torchleak::cuda {
namespace {

// Further sites keep only their kind.
constexpr size_t kMaxSites = 8192;

std::pair<Kind, uint64_t> slot_of(Kind kind, uint64_t key) {
  return {is_memory(kind) && kind != Kind::Virtual ? Kind::Device : kind, key};
}

}  // namespace

size_t Ledger::number_of(Origin origin) {
  if (sites_.size() >= kMaxSites && !site_numbers_.contains(origin)) origin = {origin.kind, origin.is_torch};
  const auto [place, is_new] = site_numbers_.try_emplace(origin, sites_.size());
  if (is_new) sites_.push_back({std::move(origin)});
  return place->second;
}

void Ledger::acquire(const Resource& resource, size_t site_number) {
  Site& site = sites_[site_number];
  const auto slot = slot_of(resource.kind, resource.key);
  entries_.erase(slot);
  const bool is_ordered = resource.kind == Kind::Ordered;
  const bool is_tensor = site.origin.is_torch && (is_ordered || resource.kind == Kind::Device) &&
                         host_probe().offer_device_block(resource.key, resource.bytes, is_ordered);
  site.bytes += resource.bytes;
  ++site.count;
  site.changed = ++now_;
  const auto drop = [this](const Holding* holding) {
    give_back(*holding);
    delete holding;
  };
  entries_.emplace(slot, Entry{{new Holding{resource, site_number, is_tensor}, drop}, now_});
}

void Ledger::give_back(const Holding& holding) {
  Site& site = sites_[holding.site];
  site.bytes -= holding.resource.bytes;
  --site.count;
  site.changed = ++now_;
  if (holding.is_tensor) host_probe().forget(holding.resource.key);
}

std::optional<Holding> Ledger::release(Kind kind, uint64_t key, Moment began) {
  const auto [first, end] = entries_.equal_range(slot_of(kind, key));
  if (first == end || first->second.made > began) return std::nullopt;
  const Holding holding = *first->second.holding;
  entries_.erase(first);
  return holding;
}

void Ledger::map(uint64_t address, uint64_t bytes, uint64_t handle) {
  const auto found = entries_.find({Kind::Virtual, handle});
  // An imported handle is another process's memory.
  mappings_[address] = {{found == entries_.end() ? nullptr : found->second.holding, ++now_}, bytes};
}

void Ledger::unmap(uint64_t address, uint64_t bytes, Moment began) {
  for (auto one = mappings_.lower_bound(address); one != mappings_.end() && one->first - address < bytes;)
    one = one->second.made <= began ? mappings_.erase(one) : std::next(one);
}

void Ledger::retain_mapped(uint64_t address, uint64_t handle) {
  const auto after = mappings_.upper_bound(address);
  if (after == mappings_.begin()) return;
  const auto& [start, mapping] = *std::prev(after);
  if (mapping.holding != nullptr && address - start < mapping.bytes)
    entries_.emplace(std::pair(Kind::Virtual, handle), Entry{mapping.holding, ++now_});
}

void Ledger::close_context(uint64_t context) {
  std::erase_if(entries_, [&](const auto& entry) {
    const Holding& holding = *entry.second.holding;
    if (holding.resource.context != context) return false;
    ++sites_[holding.site].abandoned;
    return true;
  });
}

void Ledger::change_pending(size_t site, int64_t bytes) {
  sites_[site].pending += static_cast<uint64_t>(bytes);
  sites_[site].changed = ++now_;
}

bool Ledger::knows_address(uint64_t address) const {
  return mappings_.contains(address) || entries_.contains({Kind::Device, address}) ||
         entries_.contains({Kind::Virtual, address});
}

}  // namespace torchleak::cuda
