// Expressions that do not branch.
#include "frontends/python/lowering.h"

namespace torchleak::python {

using ir::Literal;
using ir::Op;
using ir::Shape;

namespace {

// Longer strings are prose or data, never keys, and are not worth interning.
constexpr size_t kMaxKeptText = 64;

ir::Comparison comparison_named(std::string_view text) {
  using enum ir::Comparison;
  if (text == "is") return Is;
  if (text == "in") return In;
  if (text == "==") return Equal;
  if (text == "!=" || text == "<>") return NotEqual;
  if (text.starts_with("is")) return IsNot;
  if (text.starts_with("not")) return NotIn;
  return text.starts_with('<') ? Less : Greater;
}

ir::Operand compound(ir::Operand operand) {
  operand.is_primary = false;
  return operand;
}

}  // namespace

ir::Operand Lowering::expression(const Node& node) {
  switch (node.kind) {
    case Kind::Identifier: return load_name(node);
    case Kind::None: return constant(Literal::None, node);
    case Kind::True: return constant(Literal::True, node);
    case Kind::False: return constant(Literal::False, node);
    case Kind::Integer: return constant(Literal::Integer, node, symbol(node));
    case Kind::Float:
    case Kind::Ellipsis: return constant(Literal::Other, node);
    case Kind::String: return string(node);
    case Kind::ConcatenatedString: return collection(node, Shape::Text);
    case Kind::List: return collection(node, Shape::List);
    case Kind::Set: return collection(node, Shape::Set);
    case Kind::Dictionary: return collection(node, Shape::Dict);
    case Kind::Slice: return collection(node, Shape::Slice);
    case Kind::Tuple:
    case Kind::PatternList:
    case Kind::ExpressionList: return collection(node, Shape::Tuple);
    case Kind::ListComprehension: return comprehension(node, Shape::List);
    case Kind::GeneratorExpression: return comprehension(node, Shape::Generator);
    case Kind::SetComprehension: return comprehension(node, Shape::Set);
    case Kind::DictionaryComprehension: return comprehension(node, Shape::Dict);
    case Kind::Attribute:
      return compute({.op = Op::LoadField, .name = symbol(node[Field::Attribute])}, node,
                     Operands{expression(node[Field::Object])});
    case Kind::Subscript:
      return compute({.op = Op::LoadItem}, node, Operands{expression(node[Field::Value]), key_of(node)});
    case Kind::Call: return call(node, ir::Wait::None);
    case Kind::UnaryOperator:
      if (node.child(Kind::Integer) != nullptr) return constant(Literal::Integer, node, symbol(node));
      [[fallthrough]];
    case Kind::BinaryOperator:
      return compound(
          compute({.op = Op::Arithmetic, .detail = detail(operator_named(text(node[Field::Operator])))}, node,
                  operands_of(node)));
    case Kind::NotOperator: return compound(compute({.op = Op::Not}, node, operands_of(node)));
    case Kind::ComparisonOperator: return compound(comparison(node));
    case Kind::BooleanOperator: return compound(boolean_operator(node));
    case Kind::ConditionalExpression: return compound(conditional_expression(node));
    case Kind::Lambda: return compound(closure(node, ir::FunctionKind::Lambda));
    case Kind::Yield: return compound(yield(node));
    case Kind::Assignment: return assignment(node);
    case Kind::AugmentedAssignment: augmented_assignment(node); return {};
    case Kind::NamedExpression: {
      const Operand value = expression(node[Field::Value]);
      assign(node[Field::Name], value, node.range);
      return value;
    }
    case Kind::ParenthesizedExpression:
    case Kind::Await:
      if (const Node* inner = node.first_child()) {
        const bool awaits_a_call = node.kind == Kind::Await && inner->kind == Kind::Call;
        const Operand value = awaits_a_call ? call(*inner, ir::Wait::Awaited) : expression(*inner);
        return {.value = value.value, .range = node.range, .is_primary = node.kind != Kind::Await};
      }
      [[fallthrough]];
    default: return compute({.op = Op::Unknown}, node, operands_of(node));
  }
}

ir::Operand Lowering::compute(ir::Instruction instruction, const Node& node,
                              std::span<const Operand> operands) {
  instruction.range = node.range;
  return {.value = builder_.compute(instruction, operands), .range = node.range};
}

ir::Operand Lowering::constant(Literal literal, const Node& node, Symbol name) {
  return compute({.op = Op::Constant, .detail = detail(literal), .name = name}, node);
}

ir::Operand Lowering::string(const Node& node) {
  Operands parts;
  for (const Node& child : node) {
    if (child.kind == Kind::Interpolation) parts.push_back(expression(child[Field::Expression]));
  }
  if (!parts.empty()) return compute({.op = Op::Build, .detail = detail(Shape::Text)}, node, parts);
  const Node* content = node.child(Kind::StringContent);
  if (content == nullptr) return constant(Literal::Text, node);
  if (content->range.size() > kMaxKeptText) return constant(Literal::Other, node);
  return constant(Literal::Text, node, symbol(*content));
}

ir::Operand Lowering::collection(const Node& node, Shape shape) {
  Operands elements;
  for (const Node& child : node) add_argument(child, elements);
  return compute({.op = Op::Build, .detail = detail(shape)}, node, elements);
}

ir::Operand Lowering::key_of(const Node& subscript) {
  Operands keys;
  for (const Node& child : subscript) {
    if (child.field == Field::Subscript) add_argument(child, keys);
  }
  if (keys.size() == 1) return keys.front();
  return compute({.op = Op::Build, .detail = detail(Shape::Tuple)}, subscript, keys);
}

ir::Operand Lowering::call(const Node& node, ir::Wait wait) {
  const Node& callee = node[Field::Function];
  const bool is_method = callee.kind == Kind::Attribute;
  Operands operands{expression(is_method ? callee[Field::Object] : callee)};
  const Node& arguments = node[Field::Arguments];
  if (arguments.kind == Kind::ArgumentList) {
    for (const Node& argument : arguments) add_argument(argument, operands);
  } else {
    operands.push_back(expression(arguments));
  }
  if (!is_method) return compute({.op = Op::Call, .detail = detail(wait)}, node, operands);
  return compute({.op = Op::CallMethod, .detail = detail(wait), .name = symbol(callee[Field::Attribute])},
                 node, operands);
}

ir::Operand Lowering::comparison(const Node& node) {
  const Operands operands = operands_of(node);
  const ir::Comparison kind =
      operands.size() == 2 ? comparison_named(text(node[Field::Operators])) : ir::Comparison::Greater;
  return compute({.op = Op::Compare, .detail = detail(kind)}, node, operands);
}

ir::Operand Lowering::yield(const Node& node) {
  builder_.function().is_generator = true;
  Operands values = operands_of(node);
  if (!values.empty()) {
    const std::string_view keywords = context_.source.slice({node.range.begin, values.front().range.begin});
    if (keywords.find("from") != std::string_view::npos) values.front().spread = ir::Spread::Positional;
  }
  builder_.emit({.op = Op::Yield, .range = node.range}, values);
  builder_.start(builder_.new_label());
  return compute({.op = Op::Unknown}, node);
}

void Lowering::add_argument(const Node& node, Operands& operands) {
  const Node* inner = node.first_child();
  if (node.kind == Kind::Pair) {
    operands.push_back(expression(node[Field::Key]));
    operands.push_back(expression(node[Field::Value]));
  } else if (node.kind == Kind::KeywordArgument) {
    operands.push_back(expression(node[Field::Value]));
    operands.back().keyword = symbol(node[Field::Name]);
  } else if (inner != nullptr && (node.kind == Kind::ListSplat || node.kind == Kind::DictionarySplat)) {
    operands.push_back(expression(*inner));
    operands.back().spread = node.kind == Kind::ListSplat ? ir::Spread::Positional : ir::Spread::Keywords;
  } else {
    operands.push_back(expression(node));
  }
}

Lowering::Operands Lowering::operands_of(const Node& node) {
  Operands operands;
  for (const Node& child : node) {
    if (child.field != Field::Operator && child.field != Field::Operators)
      operands.push_back(expression(child));
  }
  return operands;
}

}  // namespace torchleak::python
