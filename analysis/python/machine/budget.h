// How much a run may spend. Only calls that are followed cost anything, so other code hides nothing.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

namespace torchleak {

namespace limits {
// A run's allowance, counting a loop's body once: for a program that trains, for other code that trains or
// hooks, once a run has met a model, and before that.
inline constexpr uint32_t kProgramAllowance = 30'000;
inline constexpr uint32_t kTrainingAllowance = 5'000;
inline constexpr uint32_t kModelAllowance = 1'200;
inline constexpr uint32_t kLeastAllowance = 200;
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

// What the calls of each need have spent.
using Accounts = std::array<uint32_t, 4>;

class Budget {
 public:
  // Instructions, however often they run.
  uint32_t total = 0;
  size_t nesting = 0;
  // Whoever saves and restores these gives a stretch of the run accounts of its own.
  Accounts accounts{};
  // By all calls. Nested loops and definitions each get fresh accounts, so this has a ceiling of its own.
  uint32_t spent = 0;

  void begin(uint32_t allowance) {
    allowance_ = allowance;
    accounts = {};
    spent = 0;
  }
  void raise_to(uint32_t allowance) { allowance_ = std::max(allowance_, allowance); }

  // A call may take what is left for a lesser need, but not for a greater. Returns whether anything was left.
  bool charge(Need need, uint32_t cost) {
    for (auto account = static_cast<size_t>(need); account > 0; --account) {
      if (accounts[account] >= size_of(account)) continue;
      accounts[account] += cost;
      return true;
    }
    return false;
  }
  // Sets a third of what is left aside for later calls, until it is given back.
  Accounts hold_back() {
    Accounts held{};
    for (size_t account = 1; account < accounts.size(); ++account)
      accounts[account] += held[account] =
          (size_of(account) - std::min(size_of(account), accounts[account])) / 3;
    return held;
  }
  void give_back(const Accounts& held) {
    for (size_t account = 1; account < accounts.size(); ++account) accounts[account] -= held[account];
  }

  bool is_below_ceiling() const { return spent < 4 * allowance_ && total < limits::kTotalSteps; }
  bool is_exhausted() const { return total > limits::kLastStep || nesting > limits::kNesting; }

 private:
  uint32_t size_of(size_t account) const {
    return account == static_cast<size_t>(Need::Optional) ? allowance_ / 4 : allowance_;
  }

  uint32_t allowance_ = limits::kLeastAllowance;
};

}  // namespace torchleak
