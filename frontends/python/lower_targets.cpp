// Names, and everything that can be assigned to or deleted.
#include "frontends/python/lowering.h"

namespace torchleak::python {

using ir::Op;

namespace {

bool is_sequence_target(Kind kind) {
  return kind == Kind::PatternList || kind == Kind::TuplePattern || kind == Kind::ListPattern ||
         kind == Kind::Tuple || kind == Kind::List || kind == Kind::ExpressionList;
}

bool is_starred(const Node& node) {
  return node.kind == Kind::ListSplatPattern || node.kind == Kind::ListSplat;
}

}  // namespace

ir::Register Lowering::variable_of(const Binding& binding) {
  const auto [entry, is_new] = variables_.try_emplace(&binding);
  if (is_new) entry->second = builder_.add_variable(binding.name);
  return entry->second;
}

uint32_t Lowering::cell_of(const Binding& binding) {
  if (const auto found = cells_.find(&binding); found != cells_.end()) return found->second;
  ir::Cell cell{.name = binding.name};
  if (binding.scope->host != scope_->host && parent_ != nullptr) {
    cell.outer = Id<ir::Cell>(parent_->cell_of(binding));
  }
  std::vector<ir::Cell>& cells = builder_.function().cells;
  cells.push_back(cell);
  return cells_[&binding] = static_cast<uint32_t>(cells.size() - 1);
}

ir::Instruction Lowering::store_to(const Node& identifier) {
  context_.accesses.push_back(identifier.range.begin);
  ir::Instruction store{.op = Op::StoreGlobal, .name = symbol(identifier), .range = identifier.range};
  const Binding* binding = Names::resolve(*scope_, store.name);
  if (binding == nullptr) return store;
  if (binding->scope->type == NameScope::Type::Class) {
    store.op = Op::StoreMember;
  } else if (binding->is_captured || binding->scope->host != scope_->host) {
    store.op = Op::StoreCell;
    store.index = cell_of(*binding);
  } else {
    store.op = Op::Assign;
    store.result = variable_of(*binding);
  }
  return store;
}

ir::Operand Lowering::load_name(const Node& identifier) {
  ir::Instruction access = store_to(identifier);
  switch (access.op) {
    case Op::Assign:
      // A variable needs no load, so only an instruction that takes it shows the read.
      context_.accesses.pop_back();
      return {.value = access.result, .range = identifier.range};
    case Op::StoreCell: access.op = Op::LoadCell; break;
    case Op::StoreMember: access.op = Op::LoadMember; break;
    default: access.op = Op::LoadGlobal; break;
  }
  return compute(access, identifier);
}

void Lowering::assign(const Node& target, const Operand& value, Range statement) {
  if (target.kind == Kind::Identifier) {
    ir::Instruction store = store_to(target);
    store.range = statement;
    builder_.emit(store, {value});
  } else if (target.kind == Kind::Attribute) {
    builder_.emit({.op = Op::StoreField, .name = symbol(target[Field::Attribute]), .range = statement},
                  {expression(target[Field::Object]), value});
  } else if (target.kind == Kind::Subscript) {
    builder_.emit({.op = Op::StoreItem, .range = statement},
                  {expression(target[Field::Value]), key_of(target), value});
  } else if (is_sequence_target(target.kind)) {
    unpack(target, value, statement);
  } else if (const Node* inner = target.first_child()) {
    assign(*inner, value, statement);
  }
}

void Lowering::unpack(const Node& pattern, const Operand& value, Range statement) {
  const std::vector<const Node*> targets = pattern.children();
  Operands parts;
  bool after_star = false;
  for (uint32_t position = 0; position < targets.size(); ++position) {
    ir::Instruction pick{.op = Op::Unpack, .index = position};
    if (is_starred(*targets[position])) {
      pick.detail = detail(ir::Pick::Rest);
      after_star = true;
    } else if (after_star) {
      pick.detail = detail(ir::Pick::FromEnd);
      pick.index = static_cast<uint32_t>(targets.size()) - position;
    }
    parts.push_back(compute(pick, *targets[position], {&value, 1}));
  }
  for (size_t position = 0; position < targets.size(); ++position) {
    assign(*targets[position], parts[position], statement);
  }
}

void Lowering::remove(const Node& target) {
  if (target.kind == Kind::Identifier) {
    builder_.emit(store_to(target));
  } else if (target.kind == Kind::Attribute) {
    builder_.emit({.op = Op::StoreField, .name = symbol(target[Field::Attribute]), .range = target.range},
                  {expression(target[Field::Object])});
  } else if (target.kind == Kind::Subscript) {
    builder_.emit({.op = Op::StoreItem, .range = target.range},
                  {expression(target[Field::Value]), key_of(target)});
  } else {
    for (const Node& child : target) remove(child);
  }
}

ir::Operand Lowering::assignment(const Node& node) {
  const Node* right = node.child(Field::Right);
  if (right == nullptr) {
    // A bare annotation in a class declares a field, as in a dataclass.
    const Node& left = node[Field::Left];
    if (left.kind == Kind::Identifier && scope_->type == NameScope::Type::Class) {
      builder_.emit(store_to(left));
      annotate_last_store(node);
    }
    return {};
  }
  const Operand value = expression(*right);
  assign(node[Field::Left], value, node.range);
  annotate_last_store(node);
  return value;
}

void Lowering::annotate_last_store(const Node& assignment) {
  ir::Function& function = builder_.function();
  ir::TypeName type = type_name(assignment[Field::Type]);
  if (type.empty() || function.instructions.empty()) return;
  function.annotations.push_back({static_cast<uint32_t>(function.instructions.size() - 1), std::move(type)});
}

void Lowering::augmented_assignment(const Node& node) {
  const Node& target = node[Field::Left];
  const auto update = [&](const Operand& current) {
    Operand updated =
        compute({.op = Op::Update, .detail = detail(operator_named(text(node[Field::Operator])))}, node,
                Operands{current, expression(node[Field::Right])});
    updated.is_primary = false;
    return updated;
  };
  if (target.kind == Kind::Attribute) {
    const Symbol name = symbol(target[Field::Attribute]);
    const Operand object = expression(target[Field::Object]);
    const Operand updated = update(compute({.op = Op::LoadField, .name = name}, target, {&object, 1}));
    builder_.emit({.op = Op::StoreField, .name = name, .range = node.range}, {object, updated});
  } else if (target.kind == Kind::Subscript) {
    Operands place{expression(target[Field::Value]), key_of(target)};
    place.push_back(update(compute({.op = Op::LoadItem}, target, place)));
    builder_.emit({.op = Op::StoreItem, .range = node.range}, place);
  } else {
    assign(target, update(expression(target)), node.range);
  }
}

}  // namespace torchleak::python
