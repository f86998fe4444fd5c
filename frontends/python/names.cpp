#include "frontends/python/names.h"

namespace torchleak::python {
namespace {

using Type = NameScope::Type;

template <typename Scope>
auto find_binding(Scope& start, Symbol name) -> decltype(&start.bindings.begin()->second) {
  for (Scope* scope = &start; scope->type != Type::Module; scope = scope->parent) {
    // A class's names are not visible from the functions in it.
    if (scope->type == Type::Class && scope != start.host) continue;
    const auto found = scope->bindings.find(name);
    if (found == scope->bindings.end() || found->second.declared == Binding::Declared::Nonlocal) continue;
    return found->second.declared == Binding::Declared::Global ? nullptr : &found->second;
  }
  return nullptr;
}

}  // namespace

const Node* parameter_name(const Node& parameter) {
  if (parameter.kind == Kind::Identifier) return &parameter;
  const Node* first = parameter.first_child();
  return first != nullptr ? parameter_name(*first) : nullptr;
}

void collect_pattern_names(const Node& pattern, std::vector<const Node*>& names) {
  if (pattern.kind == Kind::Identifier) names.push_back(&pattern);
  if (pattern.kind == Kind::DottedName && pattern.size > 2) return;
  const bool starts_with_a_reference =
      pattern.kind == Kind::ClassPattern || pattern.kind == Kind::KeywordPattern;
  for (const Node& child : pattern) {
    if (!starts_with_a_reference || &child != pattern.first_child()) collect_pattern_names(child, names);
  }
}

Names::Names(const Node& module, const Source& source) : source_(&source) {
  visit_children(module, open(module, Type::Module, nullptr));
  mark_captures();
}

const Binding* Names::resolve(const NameScope& scope, Symbol name) { return find_binding(scope, name); }

NameScope& Names::open(const Node& node, Type type, NameScope* parent) {
  NameScope& scope = scopes_.emplace_back();
  scope.type = type;
  scope.parent = parent;
  scope.host = type == Type::Comprehension && parent != nullptr ? parent->host : &scope;
  scope_by_node_[&node] = &scope;
  return scope;
}

void Names::visit(const Node& node, NameScope& scope) {
  switch (node.kind) {
    case Kind::Identifier:
      // Only a nested scope can capture.
      if (scope.host->parent != nullptr && scope.host->parent->type != Type::Module) {
        scope.uses.emplace_back(source_->slice(node.range));
      }
      return;
    case Kind::Attribute: visit(node[Field::Object], scope); return;
    case Kind::KeywordArgument: visit(node[Field::Value], scope); return;
    case Kind::FunctionDefinition:
    case Kind::Lambda: visit_function(node, scope); return;
    case Kind::ClassDefinition:
      bind(node[Field::Name], scope);
      visit(node[Field::Superclasses], scope);
      visit(node[Field::Body], open(node, Type::Class, &scope));
      return;
    case Kind::ListComprehension:
    case Kind::SetComprehension:
    case Kind::DictionaryComprehension:
    case Kind::GeneratorExpression: visit_comprehension(node, scope); return;
    case Kind::ImportStatement:
    case Kind::ImportFromStatement: visit_import(node, scope); return;
    case Kind::GlobalStatement:
      for (const Node& name : node) bind(name, scope, Binding::Declared::Global);
      break;
    case Kind::NonlocalStatement:
      for (const Node& name : node) bind(name, scope, Binding::Declared::Nonlocal);
      break;
    case Kind::Assignment:
    case Kind::AugmentedAssignment:
    case Kind::ForStatement:
    case Kind::ForInClause: bind_target(node[Field::Left], scope); break;
    case Kind::AsPatternTarget:
    case Kind::DeleteStatement:
      for (const Node& target : node) bind_target(target, scope);
      break;
    case Kind::NamedExpression: {
      NameScope* owner = &scope;
      while (owner->type == Type::Comprehension) owner = owner->parent;
      bind(node[Field::Name], *owner);
      break;
    }
    case Kind::CasePattern: {
      std::vector<const Node*> names;
      collect_pattern_names(node, names);
      for (const Node* name : names) bind(*name, scope);
      break;
    }
    default: break;
  }
  visit_children(node, scope);
}

void Names::visit_children(const Node& node, NameScope& scope) {
  for (const Node& child : node) visit(child, scope);
}

void Names::visit_function(const Node& node, NameScope& scope) {
  bind(node[Field::Name], scope);
  NameScope& inner = open(node, Type::Function, &scope);
  for (const Node& parameter : node[Field::Parameters]) {
    if (const Node* name = parameter_name(parameter)) bind(*name, inner);
    visit(parameter[Field::Value], scope);
  }
  visit(node[Field::Body], inner);
}

void Names::visit_comprehension(const Node& node, NameScope& scope) {
  NameScope& inner = open(node, Type::Comprehension, &scope);
  const Node* outermost = node.child(Kind::ForInClause);
  for (const Node& child : node) {
    if (&child != outermost) {
      visit(child, inner);
      continue;
    }
    bind_target(child[Field::Left], inner);
    for (const Node& part : child) visit(part, part.field == Field::Right ? scope : inner);
  }
}

void Names::visit_import(const Node& node, NameScope& scope) {
  for (const Node& item : node) {
    if (item.field != Field::Name || item.first_child() == nullptr) continue;
    bind(item.kind == Kind::AliasedImport ? item[Field::Alias] : *item.first_child(), scope);
  }
}

void Names::bind(const Node& identifier, NameScope& scope, Binding::Declared declared) {
  if (identifier.kind != Kind::Identifier || scope.type == Type::Module) return;
  const Symbol name(source_->slice(identifier.range));
  const auto [entry, is_new] = scope.bindings.try_emplace(name, Binding{.name = name, .scope = &scope});
  if (declared != Binding::Declared::Here) entry->second.declared = declared;
  if (declared == Binding::Declared::Nonlocal) scope.uses.push_back(name);
}

void Names::bind_target(const Node& target, NameScope& scope) {
  if (target.kind == Kind::Attribute || target.kind == Kind::Subscript) return;
  bind(target, scope);
  for (const Node& child : target) bind_target(child, scope);
}

void Names::mark_captures() {
  for (NameScope& scope : scopes_) {
    for (const Symbol name : scope.uses) {
      Binding* binding = find_binding(scope, name);
      if (binding != nullptr && binding->scope->host != scope.host) binding->is_captured = true;
    }
  }
}

}  // namespace torchleak::python
