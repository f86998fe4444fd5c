#include "runner/probe/blocks.h"

#include <cerrno>

#include "runner/probe/failures.h"
#include "runner/probe/ledger.h"
#include "runner/probe/peak/operations.h"
#include "runner/probe/recurrence.h"
#include "runner/probe/torch_blocks.h"

namespace torchleak::probe {
namespace {

thread_local bool is_recording = false;
thread_local uint64_t tensors_noted = 0;
thread_local uint64_t refusals_noted = 0;

// The unwinder and the loader allocate too, and the program may be about to read errno.
void unnoticed(const auto& work) {
  if (is_recording) return;
  is_recording = true;
  const int error = errno;
  work();
  errno = error;
  is_recording = false;
}

void record_native(void* block, size_t size, uint64_t caller, Tracking what) {
  Caller kind = module_at(caller).kind;
  if (kind == Caller::Runtime) {
    caller = call_into_runtime();
    kind = module_at(caller).kind;
  }
  if (kind == Caller::Extension) {
    if (const NativeStack stack = stack_of(Caller::Extension); stack[0] != 0)
      record(block, size, {note_allocation(size), stack});
  } else if (is_torch(kind) && what == Tracking::AllLibraries) {
    record_for_torch(block, size, caller);
  }
}

}  // namespace

void note_block(void* block, size_t size, const void* caller) {
  unnoticed([&] {
    // A return address can belong to the next line.
    const uint64_t call = reinterpret_cast<uint64_t>(caller) - 1;
    if (const Tracking what = tracking; tracks_extensions(what)) {
      record_native(block, size, call, what);
    } else if (module_at(call).kind == Caller::Extension) {
      record(block, size, {.python = note_allocation(size), .is_buffer = true});
    }
  });
}

void note_aligned_block(void* block, size_t size, const void* caller) {
  if (block == nullptr || tracking == Tracking::Nothing) return;
  Caller kind = Caller::Interpreter;
  unnoticed([&] { kind = module_at(reinterpret_cast<uint64_t>(caller)).kind; });
  if (kind == Caller::TensorAllocator) {
    note_tensor(block, size);
  } else if (may_be_recorded(size)) {
    note_block(block, size, caller);
  }
}

void note_tensor(void* block, size_t size) {
  ++tensors_noted;
  unnoticed([&] {
    record(block, size, {.python = note_allocation(size)});
    note_birth(block, Side::Host);
    check_limit(size, Side::Host);
  });
}

void note_refusal(size_t size) {
  if (size == 0 || tracking == Tracking::Nothing) return;
  ++refusals_noted;
  unnoticed([&] { note_failure({.requested = size}); });
}

uint64_t refusals_noted_by_thread() { return refusals_noted; }

uint64_t tensors_noted_by_thread() { return tensors_noted; }

}  // namespace torchleak::probe
