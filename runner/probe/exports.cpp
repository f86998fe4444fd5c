// What the agent calls, through ctypes, and what the CUPTI library calls.
#include <utility>

#include "runner/probe/cupti_loan.h"
#include "runner/probe/device_tensors.h"
#include "runner/probe/ledger.h"
#include "runner/probe/lock.h"
#include "runner/probe/python_api.h"
#include "runner/probe/recurrence.h"
#include "runner/probe/stacks.h"
#include "runner/probe/tracking.h"
#include "runner/probe/wakeups.h"

namespace torchleak::probe {
namespace {

// Registered first, its handler takes the lock after all the handlers that might still allocate.
__attribute__((constructor)) void prepare_for_fork() { Lock::hold_across_fork(); }

}  // namespace

TORCHLEAK_EXPORT void torchleak_track(Tracking what) { tracking = what; }
TORCHLEAK_EXPORT bool torchleak_set_inspecting(bool is_on) { return std::exchange(is_inspecting, is_on); }
TORCHLEAK_EXPORT void torchleak_add_folder(const char* prefix, Owner owner) { add_folder(prefix, owner); }
TORCHLEAK_EXPORT void torchleak_read_frames(const FrameLayout* layout) { read_frames_with(layout); }
TORCHLEAK_EXPORT const Counters* torchleak_counters() { return &counters(); }
TORCHLEAK_EXPORT uint64_t torchleak_take_peak() { return take_peak(); }
TORCHLEAK_EXPORT void torchleak_block(uint64_t address, Block* block) { *block = find_block(address); }
TORCHLEAK_EXPORT void torchleak_site(uint64_t number, Site* site) { *site = site_at(number); }
TORCHLEAK_EXPORT const char* torchleak_file(uint32_t file) { return file_name(file); }

TORCHLEAK_EXPORT const Level* torchleak_levels() { return levels(); }
TORCHLEAK_EXPORT uint64_t torchleak_untouched_bytes() { return untouched_bytes(); }

TORCHLEAK_EXPORT void torchleak_use_python(const PythonApi* api) { python = *api; }
TORCHLEAK_EXPORT void torchleak_send_wakeups_to(void* callback) { send_wakeups_to(callback); }
TORCHLEAK_EXPORT void torchleak_note_frames_read() { note_frames_read(); }
TORCHLEAK_EXPORT Marker* torchleak_take_due_marker() { return take_due_marker(); }
TORCHLEAK_EXPORT const uint64_t* torchleak_marker_time() { return &marker_time(); }
TORCHLEAK_EXPORT void torchleak_forget_markers() { forget_markers(); }

TORCHLEAK_EXPORT void torchleak_note_backward() { note_backward(); }
TORCHLEAK_EXPORT void torchleak_note_replay(uint64_t bytes) { note_replay(bytes); }
TORCHLEAK_EXPORT void torchleak_note_activity() { note_allocation(0, Locks::Held); }
TORCHLEAK_EXPORT uint64_t torchleak_device_bytes() { return counters().device; }
TORCHLEAK_EXPORT void torchleak_python_place(PythonPlace* place) { *place = python_place(); }
TORCHLEAK_EXPORT void torchleak_forget(const void* block) { forget(block); }

TORCHLEAK_EXPORT bool torchleak_offer_device_block(const void* block, size_t size, bool is_ordered) {
  return offer_device_block(block, size, is_ordered);
}

TORCHLEAK_EXPORT bool torchleak_offer_device_failure(size_t size, bool is_torch, bool is_ordered) {
  return offer_device_failure(size, is_torch, is_ordered);
}

TORCHLEAK_EXPORT bool torchleak_borrow_cupti(void (*take)(), void (*give_back)()) {
  return borrow_cupti(take, give_back);
}

TORCHLEAK_EXPORT const char* torchleak_module(uint64_t address, uint64_t* offset) {
  const Module module = module_at(address);
  *offset = address - module.bias;
  return module.path;
}

}  // namespace torchleak::probe
