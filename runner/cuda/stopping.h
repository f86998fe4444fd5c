// Ends the program for --steps, in a way that still writes its buffered output and runs its cleanup.
#pragma once

namespace torchleak::cuda {

// Call it on the thread that took the last step, with no lock held. Python gets SystemExit in its main
// thread, and this returns. Any other program exits here. One that cannot end so is ended without its
// cleanup.
void stop_program(void (*finish_trace)());

}  // namespace torchleak::cuda
