// What the probe records. It passes everything through until the agent turns it on.
#pragma once

#include <atomic>
#include <cstdint>

#define TORCHLEAK_EXPORT extern "C" __attribute__((visibility("default")))

namespace torchleak::probe {

enum class Tracking : uint8_t { Nothing, Tensors, TensorsAndExtensions };

inline std::atomic<Tracking> tracking = Tracking::Nothing;

}  // namespace torchleak::probe
