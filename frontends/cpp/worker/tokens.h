// The identifiers of the main file after preprocessing, and which of them the syntax tree accounts for.
#pragma once

#include <unordered_map>

#include "core/ir.h"

namespace torchleak::cpp {

class Tokens {
 public:
  // Clang's encoding of a location. Each expansion of a macro has its own.
  using Key = uint64_t;
  enum class Kind : uint8_t { Identifier, Delete, OpenParenthesis, Semicolon };

  void add(Kind kind, Key key, uint32_t offset, Symbol name);
  // Returns the identifier there, if there is one.
  Symbol account_for(Key key);
  std::vector<Symbol> lost_names(Range range) const;
  std::vector<ir::LostCall> lost_calls() const;

 private:
  struct Token {
    Kind kind = Kind::Identifier;
    bool is_lost = true;
    uint32_t offset = 0;
    Symbol name;
  };

  std::vector<Token> tokens_;
  std::unordered_map<Key, size_t> by_key_;
};

}  // namespace torchleak::cpp
