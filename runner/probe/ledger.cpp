#include "runner/probe/ledger.h"

#include <unistd.h>

#include <algorithm>

#include "runner/probe/lock.h"
#include "runner/probe/occupancy.h"
#include "runner/probe/peak/lifetimes.h"

namespace torchleak::probe {
namespace {

// The sites that do not fit share these three, with the blocks from before a restart.
constexpr uint32_t kOtherTensors = 0;
constexpr uint32_t kOtherBlocks = 1;
constexpr uint32_t kOtherDeviceTensors = 2;
constexpr uint32_t kSharedSites = 3;
constexpr uint64_t kLeastDeviceBlock = 512;
constexpr uint64_t kLargeBlock = 128 << 10;

BlockTable blocks;
Counters totals{.sites = kSharedSites};
std::array<Site, kMaxSites> sites;
std::array<Level, kMaxSites> site_levels;
std::array<uint32_t, 2 * kMaxSites> site_numbers;
Occupancy occupancy;
thread_local bool is_collecting = false;

bool holds_tensors(uint64_t site) { return site != kOtherBlocks && sites[site].origin.is_tensor(); }

bool is_on_device(uint64_t site) { return site == kOtherDeviceTensors || sites[site].origin.is_on_device; }

uint32_t shared_site_for(const Origin& origin) {
  if (origin.is_on_device) return kOtherDeviceTensors;
  return origin.is_tensor() ? kOtherTensors : kOtherBlocks;
}

uint32_t number_of(const Origin& origin) {
  const auto& [inner, own] = origin.python;
  size_t hash = scatter(scatter(inner.file * 65599ULL + inner.line) + own.file * 65599ULL + own.line);
  for (const uint64_t address : origin.native) hash = scatter(hash + address);
  for (;; ++hash) {
    uint32_t& number = site_numbers[hash % site_numbers.size()];
    if (number == 0) {
      if (totals.sites == kMaxSites) return shared_site_for(origin);
      number = static_cast<uint32_t>(totals.sites++);
      sites[number].origin = origin;
    }
    if (sites[number].origin == origin) return number;
  }
}

void add(const Block& block) {
  if (!blocks.insert(block)) {
    ++totals.lost;
    return;
  }
  occupancy.add(block.address);
  site_levels[block.site].bytes += block.size;
  ++site_levels[block.site].blocks;
  sites[block.site].largest_block = std::max(sites[block.site].largest_block, block.size);
  sites[block.site].last_use = totals.allocated;
  if (!holds_tensors(block.site)) return;
  totals.live += block.size;
  totals.allocated += block.size;
  totals.peak = std::max(totals.peak, totals.live);
  if (!is_on_device(block.site)) return;
  totals.device += block.size;
  totals.least_blocks += block.size == kLeastDeviceBlock ? 1 : 0;
}

Block remove(uint64_t address) {
  const Block block = blocks.erase(address);
  if (block.address == 0) return block;
  occupancy.remove(address);
  site_levels[block.site].bytes -= block.size;
  --site_levels[block.site].blocks;
  site_levels[block.site].collected += is_collecting ? block.size : 0;
  if (holds_tensors(block.site)) {
    end_lifetime(address);
    totals.live -= block.size;
    totals.collected += is_collecting ? block.size : 0;
  }
  if (is_on_device(block.site)) {
    totals.device -= block.size;
    totals.least_blocks -= block.size == kLeastDeviceBlock ? 1 : 0;
  }
  return block;
}

uint64_t untouched_in(const Block& block) {
  const auto page = static_cast<uint64_t>(getpagesize());
  const uint64_t end = (block.address + block.size) / page * page;
  std::array<unsigned char, 4096> flags{};
  uint64_t pages = 0;
  for (uint64_t start = (block.address / page + 1) * page; start < end; start += flags.size() * page) {
    const uint64_t count = std::min<uint64_t>(flags.size(), (end - start) / page);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the table keeps addresses as numbers
    if (mincore(reinterpret_cast<void*>(start), count * page, flags.data()) != 0) break;
    for (uint64_t index = 0; index < count; ++index) pages += (flags[index] & 1U) == 0 ? 1 : 0;
  }
  return pages * page;
}

}  // namespace

void record(const void* address, size_t size, const Origin& origin) {
  const auto key = reinterpret_cast<uint64_t>(address);
  const Lock lock;
  // An allocator that brings its own operator delete frees blocks unseen.
  remove(key);
  add({.address = key, .size = size, .serial = ++totals.serial, .site = number_of(origin)});
}

Block forget(const void* address) {
  const auto key = reinterpret_cast<uint64_t>(address);
  if (key == 0 || !occupancy.may_have(key)) return {};
  const Lock lock;
  return remove(key);
}

void restore(const Block& block) {
  if (block.address == 0) return;
  const Lock lock;
  add(block);
}

void count_as_allocated(size_t size) {
  const Lock lock;
  totals.allocated += size;
}

Block find_block(uint64_t address) {
  const Lock lock;
  return blocks.find(address);
}

size_t copy_tensors(std::span<Block> copies) {
  const Lock lock;
  size_t count = 0;
  for (const Block& block : blocks.slots()) {
    if (block.address == 0 || !holds_tensors(block.site)) continue;
    if (count < copies.size()) copies[count] = block;
    ++count;
  }
  return count;
}

void adopt(uint64_t address, size_t size, Side side) {
  const Lock lock;
  if (address != 0 && blocks.find(address).address == 0)
    add({.address = address, .size = size, .site = shared_site_for({.is_on_device = side == Side::Device})});
}

void restart_sites() {
  const Lock lock;
  std::fill_n(site_levels.begin(), totals.sites, Level{});
  for (Block& block : blocks.slots()) {
    if (block.address == 0) continue;
    if (block.site >= kSharedSites) block.site = shared_site_for(sites[block.site].origin);
    site_levels[block.site].bytes += block.size;
    ++site_levels[block.site].blocks;
  }
  std::fill_n(sites.begin(), totals.sites, Site{});
  site_numbers.fill(0);
  totals.sites = kSharedSites;
  totals.peak = totals.live;
  totals.allocated = totals.collected = totals.lost = 0;
}

void forget_all_blocks() {
  const Lock lock;
  // An entry can move into the slot of the one that is removed.
  for (const Block& slot : blocks.slots()) {
    while (slot.address != 0) remove(slot.address);
  }
}

const Counters& counters() { return totals; }

Site site_at(size_t number) {
  const Lock lock;
  return number < totals.sites ? sites[number] : Site{};
}

uint64_t take_peak() {
  const Lock lock;
  const uint64_t peak = totals.peak;
  totals.peak = totals.live;
  return peak;
}

const Level* levels() { return site_levels.data(); }

void set_collecting(bool is_on) { is_collecting = is_on; }

uint64_t untouched_bytes() {
  const Lock lock;
  uint64_t bytes = 0;
  for (const Block& block : blocks.slots()) {
    if (block.size >= kLargeBlock && !is_on_device(block.site)) bytes += untouched_in(block);
  }
  return bytes;
}

}  // namespace torchleak::probe
