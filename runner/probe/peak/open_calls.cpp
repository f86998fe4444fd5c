#include "runner/probe/peak/open_calls.h"

#include "runner/probe/hash_cache.h"
#include "runner/probe/lock.h"
#include "runner/probe/peak/lifetimes.h"

namespace torchleak::probe {
namespace {

HashCache<RuntimeCalls> calls_by_stack;

RuntimeCalls calls_of(const Stack& stack) {
  if (stack.identity == 0) return {};
  {
    const Lock lock;
    if (const RuntimeCalls* known = calls_by_stack.find(stack.identity)) return *known;
  }
  const RuntimeCalls calls = runtime_calls();
  const Lock lock;
  return calls_by_stack[stack.identity] = calls;
}

}  // namespace

void OpenCalls::move_to(const Stack& stack) {
  if (stack.identity == stack_) return;
  stack_ = stack.identity;
  const RuntimeCalls now = calls_of(stack);
  size_t same = 0;
  while (same < count_ && calls_[same].call.hash == now[same].hash) ++same;
  const Lock lock;
  while (count_ > same) end_call(calls_[--count_].span);
  for (; count_ < now.size() && now[count_].hash != 0; ++count_)
    calls_[count_] = {now[count_], new_span(), counters().serial};
}

}  // namespace torchleak::probe
