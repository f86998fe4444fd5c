// The one table from a model's effect to the code that carries it out.
#pragma once

#include "analysis/python/semantics/part.h"

namespace torchleak {

class Effects : SemanticsPart {
 public:
  using SemanticsPart::SemanticsPart;

  Value apply(const LibraryCall& call);

 private:
  bool applies(const Variant& variant, const Arguments& arguments);
};

}  // namespace torchleak
