// Every operator allocates dozens of small blocks and frees them at once, and unwinding takes microseconds.
// So a call's first live bytes go to a site that is only that call. Just the calls that keep more get stacks.
#include "runner/probe/torch_blocks.h"

#include <atomic>

#include "runner/probe/ledger.h"

namespace torchleak::probe {
namespace {

constexpr uint64_t kBytesWithoutStack = uint64_t{16} << 10U;
// Stacks times Python lines could take all the sites that tensors and extensions need.
constexpr uint64_t kMaxStacks = 8192;

struct KnownCall {
  std::atomic<uint64_t> address;
  std::atomic<uint64_t> site;
};

std::array<KnownCall, size_t{1} << 14U> known_calls;
std::atomic<uint64_t> stack_count = 0;

// Null if its neighbourhood is full.
KnownCall* entry_for(uint64_t call) {
  for (size_t attempt = 0; attempt < 16; ++attempt) {
    KnownCall& entry = known_calls[(scatter(call) + attempt) % known_calls.size()];
    uint64_t address = entry.address;
    if (address == 0 && entry.address.compare_exchange_strong(address, call)) return &entry;
    if (address == call) return &entry;
  }
  return nullptr;
}

void record_with_stack(const void* block, size_t size, uint64_t call) {
  Origin origin{.python = python_place(), .native = stack_of(Caller::Torch), .is_in_torch = true};
  // With no frame at all it would pass for a tensor.
  origin.native[0] = call;
  const uint64_t sites = counters().sites;
  record(block, size, origin);
  if (counters().sites != sites) ++stack_count;
}

}  // namespace

void record_for_torch(const void* block, size_t size, uint64_t call) {
  KnownCall* known = entry_for(call);
  const uint64_t site = known == nullptr ? 0 : known->site.load();
  const uint64_t kept = site == 0 ? 0 : levels()[site].bytes;
  if (kept + size > kBytesWithoutStack && stack_count < kMaxStacks) {
    record_with_stack(block, size, call);
    return;
  }
  record(block, size, {.native = {call}, .is_in_torch = true});
  if (known != nullptr && site == 0) known->site = find_block(reinterpret_cast<uint64_t>(block)).site;
}

}  // namespace torchleak::probe
