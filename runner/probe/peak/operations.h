// Sees which tensors each of torch's operators reads, as an observer of at::RecordFunction.
//
// A dispatch mode would make torch take other paths, and protected pages would fail the program's system
// calls. An observer changes nothing, and serves the GPU and autograd's threads alike.
#pragma once

#include "runner/probe/ledger.h"
#include "runner/probe/peak/open_calls.h"

namespace torchleak::probe {

enum class BackwardPart : uint8_t { None, Node, Accumulation };

// Call it once the ledger has the tensor's block.
void note_birth(const void* block, Side side);
// A tensor's memory is reached without an operator. These take a Python object and a c10::TensorImpl.
void note_use_of_object(const void* object, uint64_t flags);
void note_raw_use(const char* tensor, uint64_t flags);

// Of the calling thread.
BackwardPart backward_part();
// The outermost that the user's own code made, or null.
const OpenCall* users_call();

}  // namespace torchleak::probe
