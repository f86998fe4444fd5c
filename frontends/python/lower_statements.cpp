// Statements, and the ways of leaving `with`, `try` and loops.
#include <algorithm>

#include "frontends/python/lowering.h"

namespace torchleak::python {

using ir::Label;
using ir::Op;
using ir::RegionKind;

namespace {

// Copies of `finally` bodies multiply when they nest.
constexpr uint32_t kMaxNestedCleanUps = 3;

Range header_of(const Node& statement) {
  const Node* definition = statement.child(Field::Definition);
  const Node* body = (definition != nullptr ? *definition : statement).child(Kind::Block);
  return {statement.range.begin, body != nullptr ? body->range.begin : statement.range.end};
}

}  // namespace

void Lowering::statements(const Node& block) {
  for (const Node& node : block) statement(node);
}

void Lowering::statement(const Node& node) {
  std::vector<ir::Statement>& all = builder_.function().statements;
  // A `finally` body is met several times, and before the statements that precede it.
  const auto place = std::ranges::lower_bound(all, node.range.begin, {},
                                              [](const ir::Statement& known) { return known.range.begin; });
  if (place == all.end() || place->range != node.range) {
    all.insert(place, {.range = node.range, .header = header_of(node)});
  }
  dispatch(node);
}

void Lowering::dispatch(const Node& node) {
  switch (node.kind) {
    case Kind::ExpressionStatement: operands_of(node); break;
    case Kind::AssertStatement:
      if (const Node* test = node.first_child()) expression(*test);
      break;
    case Kind::FunctionDefinition:
    case Kind::ClassDefinition:
    case Kind::DecoratedDefinition: definition(node); break;
    case Kind::ImportStatement: import_modules(node); break;
    case Kind::ImportFromStatement: import_names(node); break;
    case Kind::DeleteStatement: remove(node); break;
    case Kind::IfStatement: if_statement(node); break;
    case Kind::MatchStatement: match_statement(node); break;
    case Kind::ForStatement:
      for_loop(node, expression(node[Field::Right]), [&] { statements(node[Field::Body]); });
      break;
    case Kind::WhileStatement: while_statement(node); break;
    case Kind::BreakStatement: leave_loop(true); break;
    case Kind::ContinueStatement: leave_loop(false); break;
    case Kind::ReturnStatement: return_statement(node); break;
    case Kind::RaiseStatement: builder_.leave(Op::Raise, node.range, operands_of(node)); break;
    case Kind::TryStatement: try_statement(node); break;
    case Kind::WithStatement:
      if (const Node* clause = node.child(Kind::WithClause)) {
        const std::vector<const Node*> items = clause->children();
        with_items(std::span(items).first(std::min<size_t>(items.size(), kMaxNesting)), node[Field::Body]);
      }
      break;
    case Kind::Block:
    case Kind::Error: statements(node); break;
    default: break;
  }
}

void Lowering::return_statement(const Node& node) {
  Operands values = operands_of(node);
  if (!values.empty() && values.front().value.is_variable() && !enclosing_.empty()) {
    values.front().value = builder_.compute({.op = Op::Assign, .range = node.range}, {values.front()});
  }
  clean_up_to(0);
  builder_.leave(Op::Return, node.range, values);
}

void Lowering::leave_loop(bool is_break) {
  size_t depth = enclosing_.size();
  while (depth > 0 && !enclosing_[depth - 1].on_break) --depth;
  if (depth == 0) return;
  clean_up_to(depth);
  builder_.jump(is_break ? enclosing_[depth - 1].on_break : enclosing_[depth - 1].on_continue);
}

void Lowering::clean_up_to(size_t depth) {
  if (clean_up_depth_ >= kMaxNestedCleanUps) return;
  ++clean_up_depth_;
  const std::vector<Enclosing> saved = enclosing_;
  for (size_t level = saved.size(); level > depth; --level) {
    enclosing_.pop_back();
    if (!saved[level - 1].clean_up) continue;
    const Label after = builder_.new_label();
    builder_.open_region(RegionKind::Cleanup, {}, builder_.new_label());
    saved[level - 1].clean_up();
    builder_.close_region(after);
    builder_.start(after);
  }
  enclosing_ = saved;
  --clean_up_depth_;
}

void Lowering::with_clean_up(const std::function<void()>& body, const std::function<void()>& clean_up) {
  enclosing_.push_back({.clean_up = clean_up});
  body();
  clean_up_to(enclosing_.size() - 1);
  enclosing_.pop_back();
}

void Lowering::with_items(std::span<const Node* const> items, const Node& body) {
  if (items.empty()) {
    statements(body);
    return;
  }
  const Node& item = (*items.front())[Field::Value];
  const Node& made =
      item.kind == Kind::AsPattern && item.first_child() != nullptr ? *item.first_child() : item;
  Operand manager = expression(made);
  manager.value = builder_.compute({.op = Op::Assign, .range = made.range}, {manager});
  const Operand entered = compute({.op = Op::Enter}, made, {&manager, 1});
  if (const Node* target = item.child(Field::Alias)) assign(*target, entered, item.range);
  with_clean_up([&] { with_items(items.subspan(1), body); },
                [&] { builder_.emit({.op = Op::Exit, .range = made.range}, {manager}); });
}

void Lowering::try_statement(const Node& node) {
  const Node* finally = node.child(Kind::FinallyClause);
  if (finally == nullptr) {
    try_except(node);
    return;
  }
  with_clean_up([&] { try_except(node); }, [&] { statements(*finally); });
}

void Lowering::try_except(const Node& node) {
  if (node.child(Kind::ExceptClause) == nullptr) {
    statements(node[Field::Body]);
    return;
  }
  const Label succeeded = builder_.new_label();
  const Label after = builder_.new_label();
  Label failed = builder_.new_label();
  const Label outer = builder_.set_handler(failed);
  const ir::RegionId guarded =
      builder_.open_region(RegionKind::Guarded, header_of(node), builder_.new_label());
  statements(node[Field::Body]);
  builder_.close_region(succeeded);
  builder_.set_handler(outer);
  builder_.start(succeeded);
  if (const Node* otherwise = node.child(Kind::ElseClause)) statements((*otherwise)[Field::Body]);
  builder_.jump(after);
  for (const Node& clause : node) {
    if (clause.kind != Kind::ExceptClause) continue;
    const Label caught = builder_.new_label();
    builder_.start(failed);
    failed = builder_.new_label();
    builder_.branch({}, header_of(clause), caught, failed);
    builder_.pair_regions(guarded, builder_.open_region(RegionKind::Handler, header_of(clause), caught));
    handler(clause);
    builder_.close_region(after);
  }
  builder_.start(failed);
  builder_.leave(Op::Raise, header_of(node), {});
  builder_.start(after);
}

void Lowering::handler(const Node& clause) {
  const Node* caught = clause.child(Field::Value);
  const Node* target = caught != nullptr ? caught->child(Field::Alias) : nullptr;
  Operands type;
  if (caught != nullptr) type.push_back(expression(target != nullptr ? *caught->first_child() : *caught));
  const Range range{clause.range.begin, caught != nullptr ? caught->range.end : clause.range.begin};
  const Operand exception{.value = builder_.compute({.op = Op::Catch, .range = range}, type), .range = range};
  const auto body = [&] {
    if (const Node* block = clause.child(Kind::Block)) statements(*block);
  };
  if (target == nullptr) {
    body();
    return;
  }
  assign(*target, exception, range);
  // Python unbinds the name when the handler ends.
  with_clean_up(body, [&] { remove(*target); });
}

}  // namespace torchleak::python
