// Interned names, compared in one instruction.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace torchleak {

// Safe to create from any thread. There is no order on purpose: addresses differ between runs.
class Symbol {
 public:
  Symbol() = default;
  explicit Symbol(std::string_view text);

  std::string_view text() const { return text_ != nullptr ? std::string_view(*text_) : std::string_view(); }
  bool empty() const { return text_ == nullptr; }
  size_t hash() const { return std::hash<const void*>()(text_); }
  bool operator==(const Symbol&) const = default;

 private:
  const std::string* text_ = nullptr;
};

// "a.b" from "a" and "b"; just "b" when `prefix` is empty.
Symbol qualify(Symbol prefix, Symbol name);

}  // namespace torchleak

template <>
struct std::hash<torchleak::Symbol> {
  size_t operator()(torchleak::Symbol symbol) const noexcept { return symbol.hash(); }
};
