// What a library call can do to memory. rules/models/README.md defines each effect.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace torchleak {

// clang-format off
enum class Effect : uint8_t {
  // Any value
  Plain, Identity, Call, HandOver,
  // Tensors
  Compute, WithIndices, Reduce, ReduceKeepingBuffer, View, Part, Convert, ToHost, ToAccelerator, Copy, Detach, ToArray, Discrete,
  IndexType, Create, InPlace, DetachInPlace, RequireGrad, Parameter, Gradient,
  // Autograd
  Backward, Grad, GradFn, NextFunctions, FunctionClass, ApplyFunction, SaveForBackward, SavedTensors,
  MarkDirty, MarkNonDifferentiable, NoGrad, EnableGrad, SetGrad, PackHooks,
  // Hooks
  ForwardHook, ForwardPreHook, FullBackwardHook, BackwardHook, TensorHook, PostAccumulateHook, RemoveHook,
  // Modules and training
  Module, StatelessModule, Model, ModuleList, Parameters, NamedParameters, Buffers, NamedBuffers, Modules,
  NamedModules, Apply, Eval, Train, ZeroGrad, Optimizer, OptimizerStep, Trainer, Fit, Dataset, Loader, StateDict,
  GatheredStateDict, CyclicStateDict, Load, LoadStateDict, Gather, Release, Prepare, StepCallback, LossCallback, OutOfMemory,
  // Containers
  List, Tuple, Set, Dict, Deque, Queue, Record, WeakContainer, Append, Extend, Pop, Clear, Get, SetDefault, Update,
  ShallowCopy, Keys, Values, Items, Range, Enumerate, Zip, Map, Chain, Flatten, Next, Length,
  // Python objects
  GetAttribute, SetAttribute, HasAttribute, DeleteAttribute, IsInstance, IsTensor, TensorClass, Identifier,
  Unique, Holder, Super, Type, Collect, EmptyCache, CurrentException,
  StaticMethod, ClassMethod, Property, CachedProperty, Partial, BindMethod, Weak, DeepCopy,
  RecordClass, DefaultField, Fold, EnterContext,
  Cache, BoundedCache, ContextManager, Retry, KeepCallback, Finalize, ReplaceCallback, Thread, ForgetCallback,
};

// As model files spell them, in the order of `Effect`.
inline constexpr auto kEffectNames = std::to_array<std::string_view>({
  "plain", "identity", "call", "hand-over",
  "compute", "with-indices", "reduce", "reduce-keeping-buffer", "view", "part", "convert", "to-host", "to-accelerator",
  "copy", "detach", "to-array", "discrete", "index-type", "create", "in-place", "detach-in-place", "require-grad", "parameter",
  "gradient",
  "backward", "grad", "grad-fn", "next-functions", "function-class", "apply-function", "save-for-backward",
  "saved-tensors", "mark-dirty", "mark-non-differentiable", "no-grad", "enable-grad", "set-grad",
  "pack-hooks",
  "forward-hook", "forward-pre-hook", "full-backward-hook", "backward-hook", "tensor-hook",
  "post-accumulate-hook", "remove-hook",
  "module", "stateless-module", "model", "module-list", "parameters", "named-parameters", "buffers",
  "named-buffers", "modules", "named-modules", "apply", "eval", "train", "zero-grad", "optimizer",
  "optimizer-step", "trainer", "fit", "dataset", "loader", "state-dict", "gathered-state-dict", "cyclic-state-dict", "load", "load-state-dict", "gather",
  "release", "prepare", "step-callback", "loss-callback", "out-of-memory",
  "list", "tuple", "set", "dict", "deque", "queue", "record", "weak-container", "append", "extend", "pop", "clear", "get",
  "set-default", "update", "shallow-copy", "keys", "values", "items", "range", "enumerate", "zip", "map",
  "chain", "flatten", "next", "length",
  "get-attribute", "set-attribute", "has-attribute", "delete-attribute", "is-instance", "is-tensor",
  "tensor-class", "identifier", "unique", "holder", "super", "type", "collect", "empty-cache", "current-exception",
  "static-method", "class-method", "property",
  "cached-property", "partial", "bind-method", "weak", "deep-copy",
  "record-class", "default-field", "fold", "enter-context", "cache", "bounded-cache",
  "context-manager", "retry", "keep-callback", "finalize", "replace-callback", "thread", "forget-callback",
});
// clang-format on

static_assert(kEffectNames.size() == static_cast<size_t>(Effect::ForgetCallback) + 1);

// The effects of a family are contiguous.
constexpr bool is_between(Effect effect, Effect first, Effect last) {
  return first <= effect && effect <= last;
}

}  // namespace torchleak
