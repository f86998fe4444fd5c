#include "runner/judge/holder_identity.h"

#include <filesystem>

namespace torchleak::runner {

Chain identity_of(const Chain& chain) {
  Chain identity{"", chain.root, chain.function, std::filesystem::path(chain.path).filename()};
  size_t depth = 0;
  for (const char letter : chain.text) {
    if (letter == ']' && depth > 0) --depth;
    if (depth == 0) identity.text += letter;
    if (letter == '[') ++depth;
  }
  return identity;
}

}  // namespace torchleak::runner
