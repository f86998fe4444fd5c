// Gives unknown values the types that annotations declare and the index infers.
#pragma once

#include "analysis/python/semantics/part.h"

namespace torchleak {

class StaticTypes : SemanticsPart {
 public:
  using SemanticsPart::SemanticsPart;

  void annotate(const ir::TypeName& annotation, const Value& value);
  // If the store has an annotation.
  void annotate(const ir::Instruction& store, const Value& value);
  // The parameter that takes the argument is declared to be of a library's class that is no tensor.
  bool excludes_tensors(const Code& function, size_t position, Symbol keyword) const;
  void note_result(const Code& function, const Value& result);
  // A field that the run has not seen being set, with the type that other methods give it.
  ObjectId assume_field(ObjectId owner, Symbol name);
  // Building a class costs, so a type from the index waits until the value is used.
  void settle(ObjectId object);

 private:
  void give(ObjectId object, const Type& type);
};

}  // namespace torchleak
