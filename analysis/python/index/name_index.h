// What the whole project does with each name, for code whose callers or receivers are unknown.
#pragma once

#include <span>

#include "analysis/python/index/program.h"

namespace torchleak {

// The codes that it hands out have not been opened.
class NameIndex {
 public:
  struct Reset {
    const Code* code = nullptr;
    bool is_on_self = false;
    bool clears = false;
  };

  explicit NameIndex(const Program& program);

  std::span<const Reset> resets_of(Symbol name) const;
  // The only method of that name in the project, or null.
  const Code* only_method(Symbol name) const;
  bool is_overridden(Symbol method) const {
    return methods_.find(method) != nullptr && only_method(method) == nullptr;
  }
  // Whether library code other than the function itself uses its name.
  bool is_mentioned(const Code& code) const;

  // They change when the answers above could.
  Digest digest_of_resets(Symbol name) const;
  Digest digest_of_methods(Symbol name) const;

 private:
  const Program& program_;
  std::unordered_map<Symbol, std::vector<Reset>> resets_;
  // Null where there are several.
  SymbolMap<const Code*> methods_;
  SymbolMap<const Code*> mentions_;
};

}  // namespace torchleak
