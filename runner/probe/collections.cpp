// Tells the ledger when it is Python's collector that frees a block.
//
// This is not written in Python, because a signal's handler would run inside such a callback, and the
// collector discards what a callback raises: the KeyboardInterrupt of a Ctrl-C would be lost.
#include <cwchar>

#include "runner/probe/ledger.h"
#include "runner/probe/tracking.h"

namespace torchleak::probe {

// An entry of `gc.callbacks`.
TORCHLEAK_EXPORT void torchleak_on_collection(const wchar_t* phase, const void* /*details*/) {
  set_collecting(std::wcscmp(phase, L"start") == 0);
}

}  // namespace torchleak::probe
