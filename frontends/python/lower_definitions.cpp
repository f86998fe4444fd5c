// Functions, classes and imports.
#include <algorithm>

#include "frontends/python/lowering.h"

namespace torchleak::python {

using ir::Op;

namespace {

std::vector<Symbol> split_dotted(std::string_view text) {
  std::vector<Symbol> parts;
  if (text.find_first_of("[|, ") != std::string_view::npos) return parts;
  for (size_t dot = text.find('.'); dot != std::string_view::npos; dot = text.find('.')) {
    parts.emplace_back(text.substr(0, dot));
    text.remove_prefix(dot + 1);
  }
  parts.emplace_back(text);
  return parts;
}

ir::ParameterKind kind_of(const Node& parameter, bool after_star) {
  const Node* typed = parameter.kind == Kind::TypedParameter ? parameter.first_child() : nullptr;
  const Kind kind = typed != nullptr ? typed->kind : parameter.kind;
  if (kind == Kind::ListSplatPattern) return ir::ParameterKind::ExtraPositional;
  if (kind == Kind::DictionarySplatPattern) return ir::ParameterKind::ExtraKeywords;
  return after_star ? ir::ParameterKind::KeywordOnly : ir::ParameterKind::Positional;
}

}  // namespace

Lowering::Lowering(FileContext& context, const Node& node, Lowering* parent, ir::FunctionKind kind)
    : context_(context),
      parent_(parent),
      scope_(&context.names.scope_of(node)),
      id_(context.file.functions.size()) {
  context.file.functions.emplace_back();
  ir::Function& function = builder_.function();
  function.kind = kind;
  function.range = node.range;
  if (parent == nullptr) return;
  const Node* name = node.child(Field::Name);
  function.parent = parent->id_;
  function.is_async = text(node).starts_with("async");
  function.name = name != nullptr ? symbol(*name) : Symbol("<lambda>");
  function.name_range = name != nullptr ? name->range : node.range;
  function.qualified_name = qualify(parent->builder_.function().qualified_name, function.name);
}

void Lowering::lower_module(FileContext& context, const Node& module) {
  Lowering lowering(context, module, nullptr, ir::FunctionKind::Module);
  lowering.statements(module);
  context.file.functions.front() = lowering.builder_.finish();
}

ir::FunctionId Lowering::nested(const Node& node, ir::FunctionKind kind) {
  if (const auto found = context_.lowered.find(&node); found != context_.lowered.end()) return found->second;
  Lowering inner(context_, node, this, kind);
  inner.parameters(node[Field::Parameters]);
  inner.builder_.function().return_type = type_name(node[Field::ReturnType]);
  if (kind == ir::FunctionKind::Lambda) {
    const Operand result = inner.expression(node[Field::Body]);
    inner.builder_.leave(Op::Return, result.range, {&result, 1});
  } else {
    inner.statements(node[Field::Body]);
  }
  context_.file.functions[inner.id_.index()] = inner.builder_.finish();
  return context_.lowered[&node] = inner.id_;
}

void Lowering::parameters(const Node& list) {
  bool after_star = false;
  for (const Node& node : list) {
    const ir::ParameterKind kind = kind_of(node, after_star);
    after_star |= node.kind == Kind::KeywordSeparator || kind == ir::ParameterKind::ExtraPositional;
    const Node* name = parameter_name(node);
    if (name == nullptr) continue;
    ir::Parameter parameter{.name = symbol(*name),
                            .range = name->range,
                            .kind = kind,
                            .has_default = node.child(Field::Value) != nullptr,
                            .type = type_name(node[Field::Type]),
                            .binding = store_to(*name)};
    builder_.function().parameters.push_back(std::move(parameter));
  }
}

std::vector<Symbol> Lowering::type_name(const Node& annotation) const {
  const std::vector<const Node*> parts = annotation.children();
  switch (annotation.kind) {
    case Kind::Identifier:
    case Kind::Attribute:
    case Kind::StringContent: return split_dotted(text(annotation));
    case Kind::String: return parts.size() == 3 ? type_name(*parts[1]) : std::vector<Symbol>();
    case Kind::Type:
    case Kind::TypeParameter: return parts.size() == 1 ? type_name(*parts[0]) : std::vector<Symbol>();
    case Kind::GenericType:
    case Kind::Subscript:
      if (parts.size() == 2 && text(*parts[0]).ends_with("Optional")) return type_name(*parts[1]);
      return {};
    case Kind::UnionType:
    case Kind::BinaryOperator:
      if (!parts.empty() && text(*parts.back()) == "None") return type_name(*parts.front());
      return {};
    default: return {};
  }
}

ir::Operand Lowering::closure(const Node& node, ir::FunctionKind kind) {
  Operands defaults;
  for (const Node& parameter : node[Field::Parameters]) {
    const Node* value = parameter.child(Field::Value);
    if (value != nullptr && parameter_name(parameter) != nullptr) defaults.push_back(expression(*value));
  }
  const Node* name = node.child(Field::Name);
  return compute({.op = Op::Closure, .index = nested(node, kind).index()}, name != nullptr ? *name : node,
                 defaults);
}

ir::Operand Lowering::class_object(const Node& node) {
  Operands bases;
  for (const Node& base : node[Field::Superclasses]) {
    if (base.kind != Kind::KeywordArgument) add_argument(base, bases);
  }
  return compute({.op = Op::Class, .index = nested(node, ir::FunctionKind::ClassBody).index()},
                 node[Field::Name], bases);
}

void Lowering::definition(const Node& node) {
  Operands decorators;
  for (const Node& child : node) {
    if (child.kind == Kind::Decorator && child.first_child() != nullptr) {
      decorators.push_back(expression(*child.first_child()));
    }
  }
  const Node& defined = node.kind == Kind::DecoratedDefinition ? node[Field::Definition] : node;
  if (defined.kind == Kind::Error) return;
  Operand value = defined.kind == Kind::ClassDefinition ? class_object(defined)
                                                        : closure(defined, ir::FunctionKind::Function);
  for (size_t remaining = decorators.size(); remaining > 0; --remaining) {
    const Operand& decorator = decorators[remaining - 1];
    value.value = builder_.compute({.op = Op::Decorate, .range = decorator.range}, {decorator, value});
  }
  assign(defined[Field::Name], value, defined[Field::Name].range);
}

Symbol Lowering::dotted(const Node& name) const {
  Symbol joined;
  for (const Node& part : name) joined = qualify(joined, symbol(part));
  return joined;
}

void Lowering::import_modules(const Node& node) {
  for (const Node& item : node) {
    const Node* first = item.first_child();
    if (first == nullptr) continue;
    const bool is_aliased = item.kind == Kind::AliasedImport;
    const Operand module =
        compute({.op = Op::Import, .name = is_aliased ? dotted(*first) : symbol(*first)}, item);
    assign(is_aliased ? item[Field::Alias] : *first, module, item.range);
  }
}

void Lowering::import_names(const Node& node) {
  const Node& from = node[Field::ModuleName];
  const Node* prefix = from.child(Kind::ImportPrefix);
  const Node* name = prefix != nullptr ? from.child(Kind::DottedName) : &from;
  const ir::Instruction import{
      .op = Op::Import,
      .index = prefix != nullptr ? static_cast<uint32_t>(std::ranges::count(text(*prefix), '.')) : 0,
      .name = name != nullptr ? dotted(*name) : Symbol(),
      .range = from.range};
  if (node.child(Kind::WildcardImport) != nullptr) context_.file.wildcard_imports.push_back(import);
  const Operand module = compute(import, from);
  for (const Node& item : node) {
    const Node* first = item.first_child();
    if (item.field != Field::Name || first == nullptr) continue;
    const Operand value = compute({.op = Op::LoadField, .name = symbol(*first)}, item, {&module, 1});
    assign(item.kind == Kind::AliasedImport ? item[Field::Alias] : *first, value, item.range);
  }
}

}  // namespace torchleak::python
