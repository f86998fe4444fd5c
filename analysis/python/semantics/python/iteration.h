// The element that each pass of a loop gets. The two passes never get the same one.
#pragma once

#include "analysis/python/semantics/part.h"

namespace torchleak {

class Iteration : SemanticsPart {
 public:
  using SemanticsPart::SemanticsPart;

  Value next(const Value& iterables);
  Value element(const Value& iterables, uint8_t turn);
  Value element(ObjectId iterable, uint8_t turn);

 private:
  Value iterator_element(ObjectId iterator, uint8_t turn);
  std::pair<Value, Value> entry_of(ObjectId container, uint8_t turn);
  ObjectId generator_behind(ObjectId iterable);
  Value replay_generator(ObjectId generator, const Value& elements);
  ObjectId remade(ObjectId instance);
  Value yielded_now(const Value& elements, int depth);
  void describe_loop(ObjectId iterable, LoopState& loop, int depth);
};

}  // namespace torchleak
