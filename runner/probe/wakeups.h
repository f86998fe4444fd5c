// Has the agent called soon after an allocation, at a point where Python code may run.
#pragma once

namespace torchleak::probe {

// `callback` is a Python function that outlives its use. Null ends the wakeups, and waits for the last one.
void send_wakeups_to(void* callback);
// On the main thread it is called between two instructions, as a signal's handler is. Python offers other
// threads nothing of the kind, so a thread of the probe's calls it, and the allocating one waits if it may.
void wake_agent(bool may_wait_for_sample);
// The agent has read the waiting thread's frames. It goes on now, unless it may wait for the whole sample.
void note_frames_read();

}  // namespace torchleak::probe
