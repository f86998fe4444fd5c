#include "runner/probe/stacks.h"

#include "runner/probe/hash_cache.h"
#include "runner/probe/lock.h"

namespace torchleak::probe {
namespace {

HashCache<Stack> stacks;
PythonPlace backward_place;

}  // namespace

Stack current_stack() {
  const uint64_t key = hash_of_instructions();
  if (key == 0) return {};
  {
    const Lock lock;
    if (const Stack* known = stacks.find(key)) return *known;
  }
  const Stack stack{hash_of_expressions() | 1U, python_place()};
  const Lock lock;
  return stacks[key] = stack;
}

void note_backward() {
  const PythonPlace place = python_place();
  const Lock lock;
  backward_place = place;
}

PythonPlace or_backward(const PythonPlace& place) {
  if (place.inner.file != 0) return place;
  const Lock lock;
  return backward_place;
}

}  // namespace torchleak::probe
