#include "frontends/cpp/worker/tokens.h"

#include <algorithm>

namespace torchleak::cpp {
namespace {

constexpr size_t kMaxArgumentNames = 16;

}  // namespace

void Tokens::add(Kind kind, Key key, uint32_t offset, Symbol name) {
  if (by_key_.try_emplace(key, tokens_.size()).second)
    tokens_.push_back({.kind = kind, .offset = offset, .name = name});
}

Symbol Tokens::account_for(Key key) {
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return {};
  tokens_[found->second].is_lost = false;
  return tokens_[found->second].name;
}

std::vector<Symbol> Tokens::lost_names(Range range) const {
  std::vector<Symbol> names;
  auto token = std::ranges::lower_bound(tokens_, range.begin, {}, &Token::offset);
  for (; token != tokens_.end() && token->offset < range.end; ++token) {
    if (token->is_lost && !token->name.empty() && std::ranges::count(names, token->name) == 0)
      names.push_back(token->name);
  }
  return names;
}

std::vector<ir::LostCall> Tokens::lost_calls() const {
  std::vector<ir::LostCall> calls;
  for (auto token = tokens_.begin(); token != tokens_.end() && token + 1 != tokens_.end(); ++token) {
    const bool is_call = token->kind == Kind::Identifier && token[1].kind == Kind::OpenParenthesis;
    if (!token->is_lost || (!is_call && (token->kind != Kind::Delete || token[1].kind == Kind::Semicolon)))
      continue;
    ir::LostCall& call = calls.emplace_back(ir::LostCall{.offset = token->offset, .callee = token->name});
    for (auto next = token + 1; next != tokens_.end() && next->kind != Kind::Semicolon &&
                                call.argument_names.size() < kMaxArgumentNames;
         ++next) {
      if (next->kind == Kind::Identifier) call.argument_names.push_back(next->name);
    }
  }
  return calls;
}

}  // namespace torchleak::cpp
