// `match` statements. Any case may be the one that matches, and its pattern says where each name comes from.
#include "frontends/python/lowering.h"

namespace torchleak::python {

using ir::Op;

namespace {

const Node* unwrapped(const Node& pattern) {
  const bool wraps = pattern.kind == Kind::CasePattern && pattern.first_child() != nullptr;
  return wraps ? pattern.first_child() : &pattern;
}

bool binds_a_name(const Node& pattern) {
  std::vector<const Node*> names;
  collect_pattern_names(pattern, names);
  return !names.empty();
}

}  // namespace

void Lowering::match_statement(const Node& node) {
  Operands subjects;
  for (const Node& child : node) {
    if (child.field == Field::Subject) subjects.push_back(expression(child));
  }
  const Operand subject =
      subjects.size() == 1
          ? subjects.front()
          : compute({.op = Op::Build, .detail = detail(ir::Shape::Tuple)}, node[Field::Subject], subjects);
  for (const Node& clause : node[Field::Body]) {
    const auto matched = [&] {
      std::vector<const Node*> patterns = clause.children();
      std::erase_if(patterns, [](const Node* child) { return child->kind != Kind::CasePattern; });
      if (patterns.size() == 1) {
        bind_pattern(*patterns.front(), subject);
      } else {
        bind_sequence(patterns, subject);
      }
      if (const Node* guard = clause.child(Field::Guard)) operands_of(*guard);
      statements(clause[Field::Consequence]);
    };
    choose(nullptr, subject.range, matched, {});
  }
}

void Lowering::bind_pattern(const Node& pattern, const Operand& value) {
  if (!binds_a_name(pattern)) return;
  switch (pattern.kind) {
    case Kind::Identifier:
      // No expression in the source stands for the value.
      assign(pattern, {.value = value.value}, pattern.range);
      break;
    case Kind::TuplePattern:
      // Without a comma, parentheses only group.
      if (pattern.children().size() == 1 && text(pattern).find(',') == std::string_view::npos) {
        bind_pattern(*pattern.first_child(), value);
        break;
      }
      [[fallthrough]];
    case Kind::ListPattern: bind_sequence(pattern.children(), value); break;
    case Kind::DictPattern: bind_mapping(pattern, value); break;
    case Kind::ClassPattern: bind_instance(pattern, value); break;
    default:
      for (const Node& child : pattern) bind_pattern(child, value);
  }
}

void Lowering::bind_sequence(std::span<const Node* const> patterns, const Operand& value) {
  bool after_star = false;
  for (uint32_t position = 0; position < patterns.size(); ++position) {
    const Node& pattern = *unwrapped(*patterns[position]);
    ir::Instruction pick{.op = Op::Unpack, .index = position};
    if (pattern.kind == Kind::SplatPattern) {
      pick.detail = detail(ir::Pick::Rest);
      after_star = true;
    } else if (after_star) {
      pick.detail = detail(ir::Pick::FromEnd);
      pick.index = static_cast<uint32_t>(patterns.size()) - position;
    }
    if (binds_a_name(pattern)) bind_pattern(pattern, compute(pick, pattern, {&value, 1}));
  }
}

void Lowering::bind_mapping(const Node& pattern, const Operand& value) {
  const Node* key = nullptr;
  for (const Node& child : pattern) {
    if (child.field == Field::Key) {
      key = &child;
    } else if (child.field == Field::Value && key != nullptr && key->kind != Kind::DottedName &&
               binds_a_name(child)) {
      bind_pattern(child, compute({.op = Op::LoadItem}, child, Operands{value, expression(*key)}));
    } else if (binds_a_name(child)) {
      bind_pattern(child, compute({.op = Op::Unknown}, child, {&value, 1}));
    }
  }
}

void Lowering::bind_instance(const Node& pattern, const Operand& value) {
  uint32_t position = 0;
  for (const Node& child : pattern) {
    if (&child == pattern.first_child()) continue;
    const Node& part = *unwrapped(child);
    // The grammar puts `as` around the keyword, although it names the field.
    const Node* keyword = part.kind == Kind::AsPattern && part.first_child() != nullptr
                              ? unwrapped(*part.first_child())
                              : &part;
    if (keyword->kind != Kind::KeywordPattern || keyword->first_child() == nullptr) {
      if (binds_a_name(part))
        bind_pattern(part, compute({.op = Op::Unpack, .index = position}, part, {&value, 1}));
      ++position;
    } else if (binds_a_name(part)) {
      const Operand field =
          compute({.op = Op::LoadField, .name = symbol(*keyword->first_child())}, part, {&value, 1});
      for (const Node& inner : *keyword) {
        if (&inner != keyword->first_child()) bind_pattern(inner, field);
      }
      if (keyword != &part) bind_pattern(*part.children().back(), field);
    }
  }
}

}  // namespace torchleak::python
