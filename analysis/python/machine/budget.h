// How much a run may spend. Only instructions on tracked values are charged, so other code hides nothing.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace torchleak {

namespace limits {
// In charged instructions, counting a loop's body once. Past one, only essential calls are followed.
inline constexpr uint32_t kProgramSteps = 20'000;
inline constexpr uint32_t kFunctionSteps = 4'000;
inline constexpr uint32_t kConstructorSteps = 1'000;
// The least that a call gets once it is followed.
inline constexpr uint32_t kLeastSteps = 200;
// In all instructions, however often they run. Past this, every call is replaced by its summary.
inline constexpr uint32_t kTotalSteps = 150'000;
// Past this, not even a library's model is applied, and the user is told.
inline constexpr uint32_t kLastStep = 2 * kTotalSteps;
inline constexpr size_t kCallDepth = 100;
// Of the interpreter's own recursion.
inline constexpr size_t kNesting = 400;
inline constexpr size_t kNestedSecondPasses = 3;
inline constexpr size_t kLookUpDepth = 40;
// Of a container, not counting numbers and texts.
inline constexpr size_t kElements = 32;
// How far back a backward pass shows that tensors have a graph, and how many objects it goes through.
inline constexpr int kInferenceDepth = 16;
inline constexpr size_t kGraphObjects = 40'000;
}  // namespace limits

struct Budget {
  // What the entry's own function may spend.
  uint32_t allowance = limits::kFunctionSteps;
  // Charged instructions, without and with the second passes of loops.
  uint32_t steps = 0;
  uint32_t steps_in_all_passes = 0;
  uint32_t total = 0;
  size_t nesting = 0;

  void count_instruction(bool is_charged) {
    ++total;
    steps += is_charged ? 1 : 0;
    steps_in_all_passes += is_charged ? 1 : 0;
  }
  bool is_exhausted() const { return total > limits::kLastStep || nesting > limits::kNesting; }
  // Second passes multiply when they nest. Those of loops that train or drive the entry come first.
  bool affords_second_pass(bool is_driver) const {
    return total < limits::kTotalSteps && (is_driver || steps_in_all_passes < 3 * allowance);
  }
};

}  // namespace torchleak
