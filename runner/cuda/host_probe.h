// The preloaded host probe, which counts tensors and reads Python's frames. Without it, each call does
// nothing.
#pragma once

#include <cstdint>

#include "runner/probe/python_frames.h"

namespace torchleak::cuda {

// runner/probe/exports.cpp defines these. An address is passed as the number that the driver gives.
struct HostProbe {
  void (*python_place)(probe::PythonPlace* place) = [](probe::PythonPlace*) {};
  const char* (*file)(uint32_t number) = [](uint32_t) { return ""; };
  // Lets the agent see that a loop's pass did something.
  void (*note_activity)() = [] {};
  // Whether a block that torch got from the driver is a tensor, because torch is caching nothing.
  bool (*offer_device_block)(uint64_t address, uint64_t size, bool is_ordered) = [](uint64_t, uint64_t,
                                                                                    bool) { return false; };
  // Whether a block that the driver refused is seen to, by the agent or by torch trying again.
  bool (*offer_device_failure)(uint64_t size, bool is_torch, bool is_ordered) = [](uint64_t, bool is_torch,
                                                                                   bool) { return is_torch; };
  void (*forget)(uint64_t address) = [](uint64_t) {};
  uint64_t (*device_bytes)() = [] { return uint64_t{0}; };
  // See runner/probe/cupti_loan.h. Null without the probe.
  bool (*borrow_cupti)(void (*take)(), void (*give_back)()) = nullptr;
};

const HostProbe& host_probe();

}  // namespace torchleak::cuda
