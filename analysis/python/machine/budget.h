// How much a run may spend. Only calls that are followed cost anything, so other code hides nothing.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

namespace torchleak {

namespace limits {
// A run's allowance, counting a loop's body once: for a program, and for a function that trains, that has a model,
// or that has neither.
inline constexpr uint32_t kProgramAllowance = 30'000;
inline constexpr uint32_t kTrainingAllowance = 5'000;
inline constexpr uint32_t kModelAllowance = 800;
inline constexpr uint32_t kFunctionAllowance = 300;
// For setting up the instance that a method is analysed on, and for evaluating one global.
inline constexpr uint32_t kSetupAllowance = 400;
// A call costs its function's instructions, up to this many.
inline constexpr uint32_t kMaxCallCost = 64;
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

enum class Need : uint8_t {
  None,
  // It makes or changes an object that is not tracked so far. To skip it is no cut.
  Optional,
  // It may compute, make or tell something about a tracked value.
  Useful,
  // It keeps, empties or backpropagates one.
  Essential,
};

// What is left for the calls of each need. The lesser needs run out first, and take nothing from the greater.
class Allowance {
 public:
  explicit Allowance(uint32_t size) : size_(size), left_{0, size / 4, size, 2 * size} {}

  uint32_t size() const { return size_; }
  // A call may also take what is left for a lesser need.
  bool spend(Need need, size_t instructions) {
    for (auto account = static_cast<size_t>(need); account > 0; --account) {
      if (left_[account] == 0) continue;
      left_[account] -= std::min({left_[account], limits::kMaxCallCost, static_cast<uint32_t>(instructions)});
      return true;
    }
    return false;
  }
  // Takes a third out for the calls that follow, to be put back when the call at hand has returned.
  Allowance hold_back() {
    Allowance held(0);
    for (size_t account = 0; account < left_.size(); ++account) left_[account] -= held.left_[account] = left_[account] / 3;
    return held;
  }
  void put_back(const Allowance& held) {
    for (size_t account = 0; account < left_.size(); ++account) left_[account] += held.left_[account];
  }

 private:
  uint32_t size_;
  std::array<uint32_t, 4> left_;
};

struct Budget {
  Allowance allowance{limits::kFunctionAllowance};
  // Instructions, however often they run.
  uint32_t total = 0;
  size_t nesting = 0;

  bool is_exhausted() const { return total > limits::kLastStep || nesting > limits::kNesting; }
  // Second passes multiply when they nest. Those of loops that train or drive the entry come first.
  bool affords_second_pass(bool is_driver) const {
    return total < limits::kTotalSteps && (is_driver || total < 8 * allowance.size());
  }
};

}  // namespace torchleak
