// Says where the calling thread stands in Python, quickly enough for every allocation.
#pragma once

#include "runner/probe/python_frames.h"

namespace torchleak::probe {

struct Stack {
  // 0 without frames.
  uint64_t identity = 0;
  PythonPlace place;
};

Stack current_stack();
// Autograd runs a GPU's part of a backward pass on a thread of its own. What that does is put down to the
// line that the calling thread is on now.
void note_backward();
// The place itself, or for such a thread that of the last backward pass.
PythonPlace or_backward(const PythonPlace& place);

}  // namespace torchleak::probe
