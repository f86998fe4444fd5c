// What is remembered of a Python file's shape, so that its IR is needed only by work that is done afresh.
#pragma once

#include "analysis/python/index/parts.h"

namespace torchleak {

// When a function gets its turn as an entry. Likely callers go first, which saves work.
enum class Round : uint8_t { TopLevels, Uncalled, Called, Constructors, Nested, Never };

struct Outline {
  struct Function {
    ir::FunctionId parent;
    Round round = Round::Never;
  };

  std::vector<Function> functions;
  Parts parts;
  std::vector<Symbol> imports;
};

Outline outline_of(const Source& source, const ir::File& file);

}  // namespace torchleak
