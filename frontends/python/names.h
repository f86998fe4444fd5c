// Python's scoping rules: which scope binds each name, and which names closures share.
#pragma once

#include <deque>
#include <unordered_map>

#include "core/symbol.h"
#include "frontends/python/syntax.h"

namespace torchleak::python {

struct NameScope;

struct Binding {
  enum class Declared : uint8_t { Here, Global, Nonlocal };
  Symbol name;
  const NameScope* scope = nullptr;
  Declared declared = Declared::Here;
  bool is_captured = false;
};

struct NameScope {
  enum class Type : uint8_t { Module, Class, Function, Comprehension };
  Type type = Type::Module;
  NameScope* parent = nullptr;
  // The scope whose frame stores its variables: comprehensions are lowered inline.
  const NameScope* host = nullptr;
  std::unordered_map<Symbol, Binding> bindings;
  std::vector<Symbol> uses;
};

class Names {
 public:
  Names(const Node& module, const Source& source);

  // The scope that a module, definition, lambda or comprehension opens.
  const NameScope& scope_of(const Node& node) const { return *scope_by_node_.at(&node); }
  // Null for a global or a builtin.
  static const Binding* resolve(const NameScope& scope, Symbol name);

 private:
  NameScope& open(const Node& node, NameScope::Type type, NameScope* parent);
  void visit(const Node& node, NameScope& scope);
  void visit_children(const Node& node, NameScope& scope);
  void visit_function(const Node& node, NameScope& scope);
  void visit_comprehension(const Node& node, NameScope& scope);
  void visit_import(const Node& node, NameScope& scope);
  void bind(const Node& identifier, NameScope& scope, Binding::Declared declared = Binding::Declared::Here);
  void bind_target(const Node& target, NameScope& scope);
  void mark_captures();

  const Source* source_;
  std::deque<NameScope> scopes_;
  std::unordered_map<const Node*, const NameScope*> scope_by_node_;
};

// The identifier that a parameter binds; null for the `*` and `/` separators.
const Node* parameter_name(const Node& parameter);
// The identifiers that a `case` pattern binds.
void collect_pattern_names(const Node& pattern, std::vector<const Node*>& names);

}  // namespace torchleak::python
