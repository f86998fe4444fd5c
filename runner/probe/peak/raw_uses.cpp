// Sees a tensor's memory go to code that is no operator: an extension, a compiled kernel, NumPy or a file.
#include <utility>

#include "runner/probe/originals.h"
#include "runner/probe/peak/lifetime.h"
#include "runner/probe/peak/operations.h"
#include "runner/probe/tracking.h"

// pybind11::detail::type_caster<at::Tensor>::load, through which an extension gets each of its tensors.
#define LOAD_TENSOR "_ZN8pybind116detail11type_casterIN2at6TensorEvE4loadENS_6handleEb"

namespace torchleak::probe {
namespace {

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
  note_raw_use(tensor, watched[Index].flags);
  return watched[Index].original(tensor, second, third, fourth);
}

template <size_t... Indexes>
constexpr auto stand_ins(std::index_sequence<Indexes...> /*unused*/) {
  return std::array<Function*, sizeof...(Indexes)>{note_and_forward<Indexes>...};
}

}  // namespace

TORCHLEAK_EXPORT bool load_tensor(void* caster, void* object, bool converts) asm(LOAD_TENSOR);

bool load_tensor(void* caster, void* object, bool converts) {
  static std::atomic<bool (*)(void*, void*, bool)> known = nullptr;
  const bool is_tensor = original(known, LOAD_TENSOR)(caster, object, converts);
  if (is_tensor) note_raw_use(object, 0);
  return is_tensor;
}

// A function that notes a use of its tensor and calls `function`, or that itself when there are no more.
TORCHLEAK_EXPORT Function* torchleak_watch_raw_use(Function* function, bool shares) {
  if (watched_count == watched.size()) return function;
  watched[watched_count] = {function, shares ? kShared : 0};
  return stand_ins(std::make_index_sequence<watched.size()>())[watched_count++];
}

}  // namespace torchleak::probe
