// Branches and loops, as statements and as expressions.
#include <algorithm>
#include <utility>

#include "frontends/python/lowering.h"

namespace torchleak::python {

using ir::Label;
using ir::Op;
using ir::RegionKind;

namespace {

// Each arm of a chain nests in the one before; past this many the rest are merely possible.
constexpr size_t kMaxChainedArms = 100;

}  // namespace

void Lowering::condition(const Node& node, Label if_true, Label if_false) {
  const Node* inner = node.first_child();
  if (node.kind == Kind::ParenthesizedExpression && inner != nullptr) {
    condition(*inner, if_true, if_false);
  } else if (node.kind == Kind::NotOperator && inner != nullptr) {
    const auto [negated_true, negated_false] = std::pair(if_false, if_true);
    condition(*inner, negated_true, negated_false);
  } else if (node.kind == Kind::BooleanOperator) {
    const Label right = builder_.new_label();
    const bool is_and = text(node[Field::Operator]) == "and";
    condition(node[Field::Left], is_and ? right : if_true, is_and ? if_false : right);
    builder_.start(right);
    condition(node[Field::Right], if_true, if_false);
  } else {
    const Operand value = expression(node);
    builder_.branch({&value, 1}, node.range, if_true, if_false);
  }
}

void Lowering::choose(const Node* test, Range range, const std::function<void()>& if_true,
                      const std::function<void()>& if_false) {
  const Label first = builder_.new_label();
  const Label second = builder_.new_label();
  const Label after = builder_.new_label();
  if (test != nullptr) {
    condition(*test, first, second);
  } else {
    builder_.branch({}, range, first, second);
  }
  const auto arm = [&](Label start, const std::function<void()>& body) {
    const ir::RegionId region = builder_.open_region(RegionKind::Arm, range, start);
    if (body) body();
    builder_.close_region(after);
    return region;
  };
  const ir::RegionId taken = arm(first, if_true);
  builder_.pair_regions(taken, arm(second, if_false));
  builder_.start(after);
}

ir::Operand Lowering::conditional_expression(const Node& node) {
  const std::vector<const Node*> parts = node.children();
  if (parts.size() != 3) return compute({.op = Op::Unknown}, node, operands_of(node));
  const ir::Instruction keep{.op = Op::Assign, .result = builder_.add_variable(), .range = node.range};
  choose(
      parts[1], parts[1]->range, [&] { builder_.emit(keep, {expression(*parts[0])}); },
      [&] { builder_.emit(keep, {expression(*parts[2])}); });
  return {.value = keep.result, .range = node.range};
}

ir::Operand Lowering::boolean_operator(const Node& node) {
  const ir::Instruction keep{.op = Op::Assign, .result = builder_.add_variable(), .range = node.range};
  builder_.emit(keep, {expression(node[Field::Left])});
  const Operand result{.value = keep.result, .range = node.range};
  const Label right = builder_.new_label();
  const Label after = builder_.new_label();
  const bool is_and = text(node[Field::Operator]) == "and";
  builder_.branch({&result, 1}, node.range, is_and ? right : after, is_and ? after : right);
  builder_.open_region(RegionKind::Arm, node.range, right);
  builder_.emit(keep, {expression(node[Field::Right])});
  builder_.close_region(after);
  builder_.start(after);
  return result;
}

void Lowering::if_statement(const Node& node) {
  std::vector<const Node*> clauses{&node};
  for (const Node& child : node) {
    if (child.field == Field::Alternative) clauses.push_back(&child);
  }
  const auto clause = [&](size_t index, const std::function<void()>& otherwise) {
    const Node& current = *clauses[index];
    if (current.kind == Kind::ElseClause) {
      statements(current[Field::Body]);
      return;
    }
    const Node& test = current[Field::Condition];
    choose(&test, test.range, [&] { statements(current[Field::Consequence]); }, otherwise);
  };
  const std::function<void(size_t)> from = [&](size_t index) {
    if (index >= kMaxChainedArms) {
      for (; index < clauses.size(); ++index) clause(index, {});
    } else if (index < clauses.size()) {
      clause(index, [&] { from(index + 1); });
    }
  };
  from(0);
}

void Lowering::loop(const Node& node, Range header, const std::function<void(Label, Label)>& test,
                    const std::function<void()>& body, bool can_end) {
  const Label head = builder_.new_label();
  const Label inside = builder_.new_label();
  const Label exhausted = builder_.new_label();
  const Label after = builder_.new_label();
  const ir::RegionId region = builder_.open_region(RegionKind::Loop, header, head);
  if (can_end) builder_.set_loop_exit(region, exhausted);
  test(inside, exhausted);
  builder_.start(inside);
  enclosing_.push_back({.on_break = after, .on_continue = head});
  body();
  enclosing_.pop_back();
  builder_.close_region(head);
  builder_.start(exhausted);
  if (const Node* otherwise = node.child(Field::Alternative)) statements((*otherwise)[Field::Body]);
  builder_.start(after);
}

void Lowering::for_loop(const Node& node, const Operand& iterable, const std::function<void()>& body) {
  const Range header{node.range.begin, std::max(node.range.begin, iterable.range.end)};
  // The variable that named the iterable may be rebound in the body.
  Operand held = iterable;
  held.value = builder_.compute({.op = Op::Assign, .range = iterable.range}, {iterable});
  const auto turn = [&] {
    const Node& target = node[Field::Left];
    assign(target, compute({.op = Op::Next}, target, {&held, 1}), target.range);
    body();
  };
  loop(
      node, header, [&](Label inside, Label done) { builder_.branch({}, header, inside, done); }, turn, true);
}

void Lowering::while_statement(const Node& node) {
  const Node& test = node[Field::Condition];
  loop(
      node, {node.range.begin, std::max(node.range.begin, test.range.end)},
      [&](Label inside, Label done) { condition(test, inside, done); },
      [&] { statements(node[Field::Body]); }, test.kind != Kind::True && text(test) != "1");
}

ir::Operand Lowering::comprehension(const Node& node, ir::Shape shape) {
  const Operand result = compute({.op = Op::Build, .detail = detail(shape)}, node);
  std::vector<const Node*> clauses;
  for (const Node& child : node) {
    if (child.kind == Kind::ForInClause || child.kind == Kind::IfClause) clauses.push_back(&child);
  }
  if (clauses.empty() || clauses.size() > kMaxChainedArms) return result;
  const auto element = [&] {
    Operands operands{result};
    add_argument(node[Field::Body], operands);
    builder_.emit({.op = operands.size() == 3 ? Op::StoreItem : Op::Append, .range = node.range}, operands);
  };
  const Operand iterable = expression((*clauses.front())[Field::Right]);
  const NameScope* outer = std::exchange(scope_, &context_.names.scope_of(node));
  for_loop(*clauses.front(), iterable,
           [&] { comprehension_clauses(std::span(clauses).subspan(1), element); });
  scope_ = outer;
  return result;
}

void Lowering::comprehension_clauses(std::span<const Node* const> clauses,
                                     const std::function<void()>& element) {
  if (clauses.empty()) {
    element();
    return;
  }
  const Node& clause = *clauses.front();
  const auto rest = [&] { comprehension_clauses(clauses.subspan(1), element); };
  if (clause.kind == Kind::ForInClause) {
    for_loop(clause, expression(clause[Field::Right]), rest);
  } else {
    choose(clause.first_child(), clause.range, rest, {});
  }
}

}  // namespace torchleak::python
