// Sees a tensor's memory go to code that is no operator: an extension, a compiled kernel, NumPy or a file.
#include <utility>

#include "runner/probe/originals.h"
#include "runner/probe/peak/lifetime.h"
#include "runner/probe/peak/operations.h"
#include "runner/probe/tracking.h"

// pybind11::detail::type_caster<at::Tensor>::load, through which an extension gets each of its tensors.
#define LOAD_TENSOR "_ZN8pybind116detail11type_casterIN2at6TensorEvE4loadENS_6handleEb"

// at::toDLPack and at::toDLPackVersioned. An at::Tensor is a pointer to its c10::TensorImpl.
#define TO_DLPACK "_ZN2at8toDLPackERKNS_6TensorE"
#define TO_VERSIONED_DLPACK "_ZN2at17toDLPackVersionedERKNS_6TensorE"

namespace torchleak::probe {
namespace {

using Export = void*(const char* const* tensor);

// The first argument is the tensor. No calling convention of Python's has more than these.
using Function = void*(void* tensor, void* second, void* third, void* fourth);

struct Watched {
  Function* original = nullptr;
  uint64_t flags = 0;
};

std::array<Watched, 12> watched;
size_t watched_count = 0;

template <size_t Index>
void* note_and_forward(void* tensor, void* second, void* third, void* fourth) {
  note_use_of_object(tensor, watched[Index].flags);
  return watched[Index].original(tensor, second, third, fourth);
}

template <size_t... Indexes>
constexpr auto stand_ins(std::index_sequence<Indexes...> /*unused*/) {
  return std::array<Function*, sizeof...(Indexes)>{note_and_forward<Indexes>...};
}

}  // namespace

TORCHLEAK_EXPORT bool load_tensor(void* caster, void* object, bool converts) asm(LOAD_TENSOR);
TORCHLEAK_EXPORT Export to_dlpack asm(TO_DLPACK);
TORCHLEAK_EXPORT Export to_versioned_dlpack asm(TO_VERSIONED_DLPACK);

void* to_dlpack(const char* const* tensor) {
  static std::atomic<Export*> known = nullptr;
  note_raw_use(*tensor, kShared);
  return original(known, TO_DLPACK)(tensor);
}

void* to_versioned_dlpack(const char* const* tensor) {
  static std::atomic<Export*> known = nullptr;
  note_raw_use(*tensor, kShared);
  return original(known, TO_VERSIONED_DLPACK)(tensor);
}

bool load_tensor(void* caster, void* object, bool converts) {
  static std::atomic<bool (*)(void*, void*, bool)> known = nullptr;
  const bool is_tensor = original(known, LOAD_TENSOR)(caster, object, converts);
  if (is_tensor) note_use_of_object(object, 0);
  return is_tensor;
}

// A function that notes a use of its tensor and calls `function`, or that itself when there are no more.
TORCHLEAK_EXPORT Function* torchleak_watch_raw_use(Function* function, bool shares) {
  if (watched_count == watched.size()) return function;
  watched[watched_count] = {function, shares ? kShared : 0};
  return stand_ins(std::make_index_sequence<watched.size()>())[watched_count++];
}

}  // namespace torchleak::probe
