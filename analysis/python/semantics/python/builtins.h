// Python's built-in functions and decorators, and the callbacks that its library keeps.
#pragma once

#include "analysis/python/semantics/part.h"

namespace torchleak {

class Builtins : SemanticsPart {
 public:
  using SemanticsPart::SemanticsPart;

  Value plain_result(const LibraryCall& call);
  Value call_subject(const LibraryCall& call);
  Value hand_over(const LibraryCall& call);
  Value fold(const LibraryCall& call);
  Value current_exception();
  Value collect();
  Value make_holder(const LibraryCall& call);
  Value type_of(const LibraryCall& call);
  ObjectId wrap(const Api& api, const Value& function);
  Value attribute_call(const LibraryCall& call);
  Value wrapper_call(const LibraryCall& call);
  Value callback_call(const LibraryCall& call);

 private:
  void forget_computed_fields(const Value& objects);
  void start_thread(const Value& target, const Value& given);
};

}  // namespace torchleak
