#include "runner/probe/device_tensors.h"

#include <dlfcn.h>

#include <cstdlib>

#include "runner/probe/failures.h"
#include "runner/probe/ledger.h"
#include "runner/probe/peak/operations.h"
#include "runner/probe/recurrence.h"
#include "runner/probe/stacks.h"
#include "runner/probe/tracking.h"

// c10::reportMemoryUsageToProfiler, from torch 2.0 and from 1.10 on. The allocator calls it for every block,
// in another library, so the probe can stand in front of it. Unlike torch's memory history, that leaves the
// program its own settings and peaks.
#define REPORT "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
#define OLDER_REPORT "_ZN3c1027reportMemoryUsageToProfilerEPvlllNS_6DeviceE"

namespace torchleak::probe {
namespace {

// A c10::Device travels in one register. Its first byte is its type, and 0 is the CPU.
using Report = void(void* block, int64_t change, uint64_t allocated, uint64_t reserved, uint64_t device);

std::atomic<bool> is_caching = false;

void record_tensor(const void* block, size_t size) {
  record(block, size, {.python = or_backward(note_allocation(size, Locks::Held)), .is_on_device = true});
  note_birth(block, Side::Device);
}

bool is_tensor(bool is_ordered) {
  // Releases differ on which values turn the cache off. If it is on after all, its first block replaces this.
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is no other way to read one
  return is_ordered || (!is_caching && std::getenv("PYTORCH_NO_CUDA_MEMORY_CACHING") != nullptr);
}

// Python loads libc10 where RTLD_NEXT may not look.
Report* find_original(const char* symbol) {
  void* found = dlsym(RTLD_NEXT, symbol);
  void* library = found == nullptr ? dlopen("libc10.so", RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  return reinterpret_cast<Report*>(library == nullptr ? found : dlsym(library, symbol));
}

void note_and_forward(const char* symbol, void* block, int64_t change, uint64_t allocated, uint64_t reserved,
                      uint64_t device) {
  if (static_cast<uint8_t>(device) != 0) {
    is_caching = true;
    if (change > 0) record_tensor(block, static_cast<size_t>(change));
    if (change < 0) forget(block);
  }
  static std::atomic<Report*> known = nullptr;
  if (known == nullptr) known = find_original(symbol);
  if (Report* original = known) original(block, change, allocated, reserved, device);
}

}  // namespace

TORCHLEAK_EXPORT Report report asm(REPORT);
TORCHLEAK_EXPORT Report older_report asm(OLDER_REPORT);

void report(void* block, int64_t change, uint64_t allocated, uint64_t reserved, uint64_t device) {
  note_and_forward(REPORT, block, change, allocated, reserved, device);
}

void older_report(void* block, int64_t change, uint64_t allocated, uint64_t reserved, uint64_t device) {
  note_and_forward(OLDER_REPORT, block, change, allocated, reserved, device);
}

bool offer_device_block(const void* block, size_t size, bool is_ordered) {
  if (!is_tensor(is_ordered)) return false;
  record_tensor(block, size);
  return true;
}

bool offer_device_failure(size_t size, bool is_torch, bool is_ordered) {
  // The caching allocator empties its cache and tries again, and then says itself if that fails too.
  if (is_torch && !is_tensor(is_ordered)) return true;
  return note_failure({.requested = size, .side = Side::Device});
}

void note_replay(size_t bytes) {
  count_as_allocated(bytes);
  note_allocation(0);
}

}  // namespace torchleak::probe
