// Objects that only carry their fields: named tuples, dataclasses and a library's result types.
#pragma once

#include "analysis/python/semantics/part.h"

namespace torchleak {

class Records : SemanticsPart {
 public:
  using SemanticsPart::SemanticsPart;

  ObjectId construct(const LibraryCall& call);
  ObjectId make_class(const LibraryCall& call);
  ObjectId instantiate(ObjectId record_class, const Arguments& arguments);
  Value default_field(const LibraryCall& call);
  // Gives a new dataclass instance what the factories of its missing fields make.
  void fill_defaults(ObjectId instance);
};

}  // namespace torchleak
