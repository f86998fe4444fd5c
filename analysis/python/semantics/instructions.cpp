// What each IR instruction does.
#include "analysis/python/semantics/interpreter.h"

namespace torchleak {

using ir::Op;

Value Interpreter::evaluate(const ir::Instruction& instruction, Inputs inputs) {
  const auto input = [&](size_t index) { return index < inputs.size() ? inputs[index] : Value(); };
  const auto each = [&](const std::function<Value(ObjectId)>& action) {
    return for_each_alternative(inputs.front(), action);
  };
  const Code& code = *frame_->code;
  const Symbol name = instruction.name;
  switch (instruction.op) {
    case Op::Constant: return constant(instruction.as<ir::Literal>(), name);
    case Op::Assign: return input(0);
    case Op::LoadCell: {
      const ObjectId cell = frame_->cells[instruction.index];
      const Value content = read(cell, EdgeKind::Variable, {name});
      return content.empty() ? assume(cell, EdgeKind::Variable, {name}) : content;
    }
    case Op::StoreCell:
      if (any(input(0), &Object::is_tensor_like))
        note_lasting_change(heap_[frame_->cells[instruction.index]].born.scope);
      write(frame_->cells[instruction.index], EdgeKind::Variable, {name}, input(0));
      return {};
    case Op::LoadGlobal: return load_global(name);
    case Op::StoreGlobal: write(namespace_of(*code.package), EdgeKind::Field, {name}, input(0)); return {};
    case Op::LoadMember: {
      const Value member = declared_member(frame_->owner, name);
      return member.empty() ? load_global(name) : member;
    }
    case Op::LoadField: return load_field(inputs[0], name);
    case Op::StoreField: store_field(inputs[0], name, input(1)); return {};
    case Op::LoadItem: return each([&](ObjectId container) { return load_item(container, inputs[1]); });
    case Op::StoreItem:
      for (const ObjectId container : inputs[0]) store_item(container, inputs[1], input(2));
      return {};
    case Op::Append: append(inputs[0].first(), inputs[1]); return {};
    case Op::Import: return import_module(code, instruction);
    case Op::Build: return build(instruction.as<ir::Shape>(), site_.operands(), inputs);
    case Op::Unpack:
      return each(
          [&](ObjectId sequence) { return unpack(sequence, instruction.as<ir::Pick>(), instruction.index); });
    case Op::Arithmetic: return arithmetic(inputs);
    case Op::Update: return update(inputs[0], inputs[1]);
    case Op::Compare: return compare(instruction.as<ir::Comparison>(), inputs);
    case Op::Not: {
      const std::optional<bool> outcome = truth(input(0));
      return outcome ? boolean(!*outcome) : plain();
    }
    case Op::Call: return call(inputs[0], arguments_of(site_.operands().subspan(1), inputs.subspan(1)));
    case Op::CallMethod: {
      const Arguments arguments = arguments_of(site_.operands().subspan(1), inputs.subspan(1));
      return each([&](ObjectId receiver) { return call_method(receiver, name, arguments); });
    }
    case Op::Closure: return make_closure(knowledge_.program.nested(code, instruction.index), inputs);
    case Op::Class: return make_class(knowledge_.program.nested(code, instruction.index), inputs);
    case Op::Decorate: return decorate(inputs[0], inputs[1]);
    case Op::Next: return next(inputs[0]);
    case Op::Enter: return enter(inputs[0]);
    case Op::Exit: exit(inputs[0]); return {};
    case Op::Catch: return catch_exception(inputs);
    default: return call_unknown({}, arguments_of(site_.operands(), inputs));
  }
}

void Interpreter::assign(const ir::Instruction& instruction, const Value& value) {
  const Value before = std::exchange(frame_->variables[instruction.result.index], value);
  if (instruction.name.empty()) return;
  const auto is_held = [&](ObjectId id) { return !heap_[id].is_plain(); };
  const Value held = value.where(is_held);
  if (!held.empty() || !before.where(is_held).empty()) {
    write(frame_->object, EdgeKind::Variable, {instruction.name}, held);
  }
  // Only a variable that was bound before a loop can carry something from one pass to the next.
  if (!any(held, [](const Object& object) { return object.may_be_tensor() || object.is_container(); }))
    return;
  for (const ObjectId id : before) {
    const ScopeId born = heap_[id].born.scope;
    note_lasting_change(timeline_.is_inside(born, frame_->scopes[0]) ? born : frame_->scopes[0]);
  }
}

ObjectId Interpreter::make_closure(const Code& code, Inputs defaults) {
  run_.dependencies.codes.push_back(&code);
  const ObjectId closure = make(ObjectKind::Function);
  heap_[closure].code = &code;
  size_t next_default = 0;
  for (const ir::Parameter& parameter : code.function->parameters) {
    if (!parameter.has_default || next_default == defaults.size()) continue;
    link_all(closure, EdgeKind::Capture, defaults[next_default++], {parameter.name});
  }
  capture_cells(closure, code);
  const bool captures =
      std::ranges::any_of(code.function->cells, [](const ir::Cell& cell) { return bool(cell.outer); });
  if (captures) record(EventKind::ClosureMade, closure);
  return closure;
}

void Interpreter::capture_cells(ObjectId closure, const Code& code) {
  if (frame_ == nullptr || frame_->code != code.parent) return;
  for (const ir::Cell& cell : code.function->cells) {
    if (cell.outer) link(closure, EdgeKind::Capture, frame_->cells[cell.outer.index()], {cell.name});
  }
}

void Interpreter::open_cells(Frame& frame) {
  for (const ir::Cell& cell : frame.code->function->cells) {
    ObjectId id = cell.outer ? heap_.target(frame.owner, EdgeKind::Capture, {cell.name})
                             : make(ObjectKind::Cell, {}, frame.object);
    if (!id) id = assume(frame.owner, EdgeKind::Capture, {cell.name}, ObjectKind::Cell);
    frame.cells.push_back(id);
  }
}

Value Interpreter::enter(const Value& managers) {
  Value entered;
  for (const ObjectId id : managers) {
    Object& manager = heap_[id];
    if (manager.kind == ObjectKind::Generator) {
      entered.add(resume(id));
      continue;
    }
    if (manager.kind != ObjectKind::Manager) {
      entered.add(call_special(id, words::kEnter, {}).value_or(id));
    } else if (manager.does(Effect::Gather)) {
      record(EventKind::GatherBegan, id);
    } else if (manager.does(Effect::NoGrad) || manager.does(Effect::EnableGrad)) {
      manager.gradients_before =
          std::exchange(gradients_, manager.does(Effect::EnableGrad) && (managers.size() == 1 || gradients_));
    }
  }
  return entered;
}

void Interpreter::exit(const Value& managers) {
  for (size_t remaining = managers.size(); remaining > 0; --remaining) {
    const ObjectId id = managers.begin()[remaining - 1];
    const Object& manager = heap_[id];
    if (manager.kind == ObjectKind::Generator) {
      resume(id);
    } else if (manager.kind == ObjectKind::Handle) {
      call_method(id, words::kExit, {});
    } else if (manager.kind != ObjectKind::Manager) {
      const ScopedValue same_mode(gradients_, gradients_);
      call_special(id, words::kExit, Arguments::of({none(), none(), none()}));
    } else if (manager.does(Effect::Gather)) {
      record(EventKind::GatherEnded, id);
    } else if (!manager.does(Effect::PackHooks)) {
      gradients_ = manager.gradients_before;
    }
  }
}

Value Interpreter::resume(ObjectId generator) {
  const auto found = generators_.find(generator);
  if (found == generators_.end() || std::ranges::find(stack_, found->second.get()) != stack_.end()) return {};
  Frame& frame = *found->second;
  {
    const ScopedValue in_frame(frame_, &frame);
    for (auto& [block, state] : std::exchange(frame.suspended, {})) flow_to(block, std::move(state));
  }
  frame.result = {};
  frame.step_limit = steps_ + limits::kConstructorSteps;
  run_frame(frame);
  if (frame.suspended.empty()) release_variables(frame);
  return frame.result;
}

// An exception keeps the frames that it passed through, and so their tensors.
ObjectId Interpreter::catch_exception(Inputs types) {
  constexpr size_t kObjectsSearched = 4'000;
  const ObjectId exception = make(ObjectKind::Exception);
  for (const ObjectId type : types.empty() ? Value() : types.front()) {
    for (const ObjectId named : heap_[type].kind == ObjectKind::Tuple ? element(type, 0) : Value(type)) {
      if (heap_[named].does(Effect::OutOfMemory)) heap_[exception].api = heap_[named].api;
    }
  }
  link(exception, EdgeKind::Traceback, frame_->object);
  const ScopeId guarded = timeline_[scope_].partner;
  const size_t count = heap_.object_count();
  for (size_t back = 1; guarded && back <= std::min(count, kObjectsSearched); ++back) {
    const Object& object = heap_[ObjectId(count - back)];
    if (!object.has(Trait::Assumed) && object.born.time != 0 && object.born.time < timeline_[guarded].begin)
      break;
    const ScopeId born = object.born.scope;
    if (object.kind == ObjectKind::Tensor && !object.has(Trait::Small) &&
        timeline_.is_inside(born, guarded) && timeline_.enclosing(born, ScopeKind::Forward, guarded)) {
      link(exception, EdgeKind::Traceback, ObjectId(count - back));
      break;
    }
  }
  record(EventKind::Caught, exception);
  return exception;
}

}  // namespace torchleak
