// What a function does to its arguments and its surroundings, whoever calls it.
#pragma once

#include <algorithm>

#include "analysis/code.h"
#include "core/digest.h"

namespace torchleak {

// A set of the places that a value may come from: parameters, and the five below.
using Sources = uint32_t;

namespace sources {
// Later parameters share the last one's bit.
inline constexpr size_t kParameterCount = 27;
inline constexpr Sources kParameters = (Sources{1} << kParameterCount) - 1;
// A global, or a variable of an enclosing function.
inline constexpr Sources kOuter = Sources{1} << kParameterCount;
// A tensor, a module or the like that the function gets from torch.
inline constexpr Sources kTorch = kOuter << 1U;
// A container, an instance or a closure that it makes.
inline constexpr Sources kFresh = kOuter << 2U;
// The result of code that is not understood.
inline constexpr Sources kOpaque = kOuter << 3U;
// The result of calling a value that may be a model.
inline constexpr Sources kOutput = kOuter << 4U;

// What is there before the call.
inline constexpr Sources kGiven = kParameters | kOuter;

constexpr Sources parameter(size_t index) { return Sources{1} << std::min(index, kParameterCount - 1); }

// The parameter that takes an argument. It has a keyword, or else a position.
Sources taking(const ir::Function& function, size_t position, Symbol keyword);
}  // namespace sources

struct Flow {
  // What the value is, holds or is a part of.
  Sources holds = 0;
  // What its autograd graph reaches.
  Sources graph = 0;
  // What it is or holds as a whole, as a bound method holds its receiver. Only that can close a cycle.
  Sources whole = 0;

  Sources all() const { return holds | graph; }
  Flow& operator|=(Flow other) {
    return *this = {holds | other.holds, graph | other.graph, whole | other.whole};
  }
  bool operator==(const Flow&) const = default;
};

enum class Action : uint8_t {
  UsesTensors,
  UsesModules,
  // It does something that a rule looks for in itself, such as registering a hook or loading a checkpoint.
  Notable,
  // It adds to a holder that outlives the call.
  Collects,
  // It adds a tensor or a model to a global or a class attribute.
  CollectsGlobally,
  // It may make a cycle, or hand an object to a cache or a registry.
  Pins,
  // A loop or an exception keeps a model's outputs or copies within the call.
  Lingers,
  // It calls a value that may be a model.
  RunsModel,
  CallsWhatCanLeak,
  // It does so from a loop of its own.
  RepeatsWhatCanLeak,
  // It makes a library's keeper or adds to one; it empties one.
  FeedsKeeper,
  EmptiesKeeper,
  // It runs the garbage collector or empties torch's cache.
  Reclaims,
  RunsCollector,
  // It deletes a name or an attribute, or sets one to `None`.
  Unbinds,
  // A statement moves something to the host, and drops the result.
  MovesToHost,
  // It deletes a variable that holds something of torch's.
  DeletesOfTorch,
  // Its own text shows a collection that is filled in vain, or past its cap.
  Overfills,
  MakesUniqueKey,
  UsesWeakKeys,
  RemovesEntry,
  RegistersHook,
  RemovesHook,
  DeletesAttribute,
  Optimizes,
  Backward,
  MayCreateGraph,
  MayRetainGraph,
  SetsGradMode,
  // It does more with its receiver than use the fields in the list.
  UsesWholeReceiver,
};

// A call of a method on a parameter of unknown type.
struct OpenCall {
  Sources receiver = 0;
  Symbol method;

  bool operator==(const OpenCall&) const = default;
};

// `Meter.update` is "collects parameter 1, and changes the receiver's `total`".
struct Summary {
  // Put into something that outlives the call.
  Sources stored = 0;
  // The same, in addition to what earlier calls put there.
  Sources collected = 0;
  // Stored into, or emptied.
  Sources changed = 0;
  // Made to refer to itself, handed to a cache or a registry, or in use when an exception is caught.
  Sources pinned = 0;
  // Called, measured, computed with, or given to code that is not understood.
  Sources used = 0;
  // Given to a callable that comes from elsewhere, and may keep it.
  Sources passed = 0;
  // Shown to be a tensor, a module or an optimizer, or to hold one.
  Sources proven = 0;
  Sources backpropagated = 0;
  Flow returned;
  Flags<Action> actions;
  // The access paths under a method's receiver end at these fields.
  std::vector<Symbol> receiver_fields;
  // Left for a caller that knows the argument's class.
  std::vector<OpenCall> open_calls;

  bool does(Action action) const { return actions.has(action); }
  bool uses_torch() const {
    return actions.has_any({Action::UsesTensors, Action::UsesModules, Action::Notable});
  }
  Sources touched() const { return stored | changed | used | backpropagated | returned.all(); }
  // It reaches both a holder and something of torch's, leaving aside what its class and its callers may add.
  bool can_leak() const;
  // Its text has a fault that does not depend on its callers.
  bool needs_own_run() const {
    return does(Action::Overfills) || (does(Action::Unbinds) && does(Action::Reclaims));
  }
  // As an abstract method, or a hook that is there to be overridden.
  bool does_nothing() const { return touched() == 0 && !uses_torch(); }
  // Returns whether it grew.
  bool join(const Summary& other);
  Digest digest() const;
  bool operator==(const Summary&) const = default;
};

}  // namespace torchleak
