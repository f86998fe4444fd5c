// What native library calls acquire and release. rules/models/README.md defines each effect.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/symbol.h"

namespace torchleak::native {

enum class ResourceKind : uint8_t { CudaMemory, CudaHandle, HostMemory, PythonReference };
inline constexpr auto kResourceKindNames =
    std::to_array<std::string_view>({"cuda-memory", "cuda-handle", "host-memory", "python-reference"});

// clang-format off
enum class Effect : uint8_t {
  Acquire, Retain, Reallocate, Disown, Release, MayRelease, Wrap, Borrow, CopyBytes, Keep, Abort, Wait,
  LastStatus, Exchange, Identity, Element, Append, Insert, Measure, TensorHook, MarkDirty, MarkNonDifferentiable,
  Capsule, Bind, ResetDevice,
};
// As model files spell them. The first five come from `[[resource]]` tables.
inline constexpr auto kEffectNames = std::to_array<std::string_view>({
  "acquire", "retain", "reallocate", "disown", "release", "may-release", "wrap",
  "borrow", "copy-bytes", "keep", "abort", "wait",
  "last-status", "exchange", "identity", "element", "append", "insert", "measure", "tensor-hook",
  "mark-dirty", "mark-non-differentiable", "capsule", "bind", "reset-device",
});
// clang-format on

inline bool is_acquiring(Effect effect) { return effect < Effect::Release; }

struct Api {
  Effect effect = Effect::Borrow;
  ResourceKind kind = ResourceKind::HostMemory;
  // As messages name it.
  std::string what;
  // The call to suggest.
  Symbol release;
  // The argument that receives the resource; without one, it is the result.
  std::optional<uint32_t> into;
  // The field of that argument, if it points to a struct.
  Symbol field;
  // The argument that is the stream, for stream-ordered calls.
  std::optional<uint32_t> stream;
  // The argument that is released.
  uint32_t argument = 0;
  // That argument points to the resource.
  bool is_by_address = false;
  // How many the call to suggest takes.
  uint32_t release_arguments = 1;
  // The arguments that it takes over; all, if none is listed.
  std::vector<uint32_t> taken;
  // Acquiring it may take over the arguments.
  bool keeps_arguments = false;
  // One for each object, or for each failure, never adds up.
  bool is_tiny = false;
  // What it makes holds its first argument, as a capsule does.
  bool is_capsule = false;
  // It comes from the project's code, not from a model, so what its status means is not known.
  bool is_inferred = false;
  // For an inferred one, how the names of the calls begin that only use the resource.
  Symbol library;
};

class Models {
 public:
  // A name that starts with a dot is a method's. Later names override earlier ones.
  void add(const Api& api, const std::vector<std::string>& names);

  // By qualified name; null if there is no model.
  const Api* exact(Symbol name) const;
  const Api* matching(Symbol name) const;
  // The word is the name of a call that acquires or releases.
  bool tracks(std::string_view word) const { return tracked_.contains(word); }
  // The last parts of the names that have one of these effects.
  std::vector<std::string_view> words_for(std::initializer_list<Effect> effects) const;

 private:
  std::deque<Api> apis_;
  std::unordered_set<std::string_view> tracked_;
  std::unordered_map<Symbol, const Api*> exact_;
  std::vector<std::pair<std::string, const Api*>> patterns_;
};

}  // namespace torchleak::native
