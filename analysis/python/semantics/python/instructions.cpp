#include "analysis/python/semantics/python/instructions.h"

#include "analysis/python/semantics/python/attributes.h"
#include "analysis/python/semantics/python/calls.h"
#include "analysis/python/semantics/python/classes.h"
#include "analysis/python/semantics/python/conditions.h"
#include "analysis/python/semantics/python/containers.h"
#include "analysis/python/semantics/python/dispatch.h"
#include "analysis/python/semantics/python/functions.h"
#include "analysis/python/semantics/python/iteration.h"
#include "analysis/python/semantics/python/managers.h"
#include "analysis/python/semantics/python/namespaces.h"
#include "analysis/python/semantics/python/releases.h"
#include "analysis/python/semantics/python/static_types.h"
#include "analysis/python/semantics/torch/tensors.h"

namespace torchleak {

using ir::Op;

// A script pays only for the imported names that it uses.
bool Instructions::is_lazy_import(const ir::Instruction& instruction) const {
  if (instruction.op == Op::Import) return true;
  if (instruction.op != Op::LoadField && instruction.op != Op::StoreGlobal) return false;
  const ir::Function& function = *vm_.frame->code->function;
  const auto operands = function.operands_of(instruction);
  const ir::Instruction* source = operands.empty() ? nullptr : function.definition_of(operands[0].value);
  return source != nullptr && is_lazy_import(*source);
}

Value Instructions::evaluate(const ir::Instruction& instruction, Inputs inputs) {
  const auto input = [&](size_t index) { return index < inputs.size() ? inputs[index] : Value(); };
  const auto each = [&](const auto& action) { return calls_.for_each_alternative(inputs.front(), action); };
  const Code& code = *vm_.frame->code;
  const Symbol name = instruction.name;
  if (!instruction.result && !inputs.empty()) static_types_.annotate(instruction, inputs.back());
  switch (instruction.op) {
    case Op::Constant: return vm_.constant(instruction.as<ir::Literal>(), name);
    case Op::Assign: return input(0);
    case Op::LoadCell: {
      const ObjectId cell = vm_.frame->cells[instruction.index];
      const Value content = vm_.read(cell, EdgeKind::Variable, {name});
      return content.empty() ? vm_.assume(cell, EdgeKind::Variable, {name}) : content;
    }
    case Op::StoreCell:
      if (heap_.any(input(0), [](const Object& it) {
            return it.is_tensor_like() || (it.is_container() && it.is_tracked());
          }))
        vm_.note_lasting_change(heap_[vm_.frame->cells[instruction.index]].born.scope, input(0));
      releases_.note_store(vm_.frame->cells[instruction.index], EdgeKind::Variable, name, input(0));
      vm_.write(vm_.frame->cells[instruction.index], EdgeKind::Variable, {name}, input(0));
      return {};
    case Op::LoadGlobal: return namespaces_.load_global(name);
    case Op::StoreGlobal:
      releases_.note_store(namespaces_.namespace_of(*code.package), EdgeKind::Field, name, input(0));
      vm_.write(namespaces_.namespace_of(*code.package), EdgeKind::Field, {name}, input(0));
      return {};
    case Op::LoadMember: {
      const Value member = namespaces_.declared_member(vm_.frame->owner, name);
      return member.empty() ? namespaces_.load_global(name) : member;
    }
    case Op::LoadField: return attributes_.load_field(inputs[0], name);
    case Op::StoreField:
      releases_.note_store(inputs[0], EdgeKind::Field, name, input(1));
      attributes_.store_field(inputs[0], name, input(1));
      return {};
    case Op::LoadItem:
      return each([&](ObjectId container) { return containers_.load_item(container, inputs[1]); });
    case Op::StoreItem:
      for (const ObjectId container : inputs[0]) containers_.store_item(container, inputs[1], input(2));
      return {};
    case Op::Append: containers_.append(inputs[0].first(), inputs[1]); return {};
    case Op::Import: return namespaces_.import_module(code, instruction);
    case Op::Build: return containers_.build(instruction.as<ir::Shape>(), vm_.site.operands(), inputs);
    case Op::Unpack:
      return each([&](ObjectId sequence) {
        return containers_.unpack(sequence, instruction.as<ir::Pick>(), instruction.index);
      });
    case Op::Arithmetic: return tensors_.arithmetic(inputs);
    case Op::Update: return tensors_.update(inputs[0], inputs[1]);
    case Op::Compare: return conditions_.compare(instruction.as<ir::Comparison>(), inputs);
    case Op::Not: return conditions_.negate(input(0));
    case Op::Call:
      return calls_.call(inputs[0], calls_.arguments_of(vm_.site.operands().subspan(1), inputs.subspan(1)));
    case Op::CallMethod: {
      const Arguments arguments = calls_.arguments_of(vm_.site.operands().subspan(1), inputs.subspan(1));
      return each([&](ObjectId receiver) { return dispatch_.call_method(receiver, name, arguments); });
    }
    case Op::Closure:
      return functions_.make_closure(knowledge_.program.nested(code, instruction.index), inputs);
    case Op::Class: return classes_.make_class(knowledge_.program.nested(code, instruction.index), inputs);
    case Op::Decorate: return calls_.decorate(inputs[0], inputs[1]);
    case Op::Next: return iteration_.next(inputs[0]);
    case Op::Enter: return managers_.enter(inputs[0]);
    case Op::Exit: managers_.exit(inputs[0]); return {};
    case Op::Catch: return managers_.catch_exception(inputs);
    default: return calls_.call_unknown({}, calls_.arguments_of(vm_.site.operands(), inputs));
  }
}

void Instructions::assign(const ir::Instruction& instruction, const Value& value) {
  const Value before = std::exchange(vm_.frame->variables[instruction.result.index], value);
  if (instruction.name.empty()) return;
  static_types_.annotate(instruction, value);
  if (!before.empty()) releases_.note_binding(before, value);
  const auto is_held = [&](ObjectId id) { return !heap_[id].is_plain(); };
  const Value held = value.where(is_held);
  if (!held.empty() || !before.where(is_held).empty()) {
    vm_.write(vm_.frame->object, EdgeKind::Variable, {instruction.name}, held);
  }
  // Only a variable that was bound before a loop can carry something from one pass to the next.
  if (!heap_.any(held, [](const Object& object) { return object.may_be_tensor() || object.is_container(); }))
    return;
  for (const ObjectId id : before) {
    const ScopeId born = heap_[id].born.scope;
    vm_.note_lasting_change(timeline_.is_inside(born, vm_.frame->scopes[0]) ? born : vm_.frame->scopes[0],
                            held);
  }
}

bool Instructions::defers(const ir::Instruction& instruction) {
  if (!is_lazy_import(instruction)) return false;
  if (instruction.op == Op::StoreGlobal) namespaces_.import_if_rebound(instruction);
  return true;
}

std::optional<bool> Instructions::truth(const Value& value) const { return conditions_.truth(value); }

Value Instructions::element(const Value& iterables, uint8_t turn) {
  return iteration_.element(iterables, turn);
}

}  // namespace torchleak
