// The references that lead to some memory, such as `trainer.history[*] → graph`.
#pragma once

#include <compare>
#include <string>

namespace torchleak::runner {

struct Chain {
  std::string text;
  // "variable", "native", "cycle", or "exception" for a variable that only a traceback keeps.
  std::string root;
  std::string function;
  std::string path;

  auto operator<=>(const Chain&) const = default;
};

}  // namespace torchleak::runner
