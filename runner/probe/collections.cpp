// Counts the tensor bytes that Python's collector frees.
//
// This is not written in Python, because a signal's handler would run inside such a callback, and the
// collector discards what a callback raises: the KeyboardInterrupt of a Ctrl-C would be lost.
#include <cwchar>

#include "runner/probe/ledger.h"
#include "runner/probe/tracking.h"

namespace torchleak::probe {
namespace {

// One collection runs at a time.
uint64_t freed_at_start = 0;
uint64_t collected = 0;

}  // namespace

// An entry of `gc.callbacks`.
TORCHLEAK_EXPORT void torchleak_on_collection(const wchar_t* phase, const void* /*details*/) {
  if (std::wcscmp(phase, L"stop") == 0) collected += freed_by_thread() - freed_at_start;
  freed_at_start = freed_by_thread();
}

TORCHLEAK_EXPORT uint64_t torchleak_collected() { return collected; }

}  // namespace torchleak::probe
