// What the probe records. It passes everything through until the agent turns it on.
#pragma once

#include <atomic>
#include <cstdint>

#define TORCHLEAK_EXPORT extern "C" __attribute__((visibility("default")))

namespace torchleak::probe {

enum class Tracking : uint8_t {
  Nothing,
  // Every block of an extension, with its native stack.
  TensorsAndExtensions,
  // Only the large blocks of extensions, and only with their Python line.
  TensorsAndBuffers,
  // As TensorsAndExtensions, and what torch allocates besides tensors.
  AllLibraries,
};

inline bool tracks_extensions(Tracking what) {
  return what == Tracking::TensorsAndExtensions || what == Tracking::AllLibraries;
}

inline std::atomic<Tracking> tracking = Tracking::Nothing;
// What this thread does now is the agent's doing, and not the program's.
inline thread_local bool is_inspecting = false;

}  // namespace torchleak::probe
