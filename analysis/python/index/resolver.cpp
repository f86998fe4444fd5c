#include "analysis/python/index/resolver.h"

#include <algorithm>
#include <ranges>

#include "analysis/python/index/index.h"
#include "analysis/python/words.h"

namespace torchleak {
namespace {

using ir::Op;
using Kind = Type::Kind;

// Definitions can refer to each other in a circle, and each has several places to look at.
constexpr int kMaxDepth = 48;
constexpr int kMaxSteps = 200;
constexpr size_t kMaxStores = 4;
// A variable that is first bound later in a function is seldom worth the search, which would be quadratic.
constexpr size_t kMaxInstructions = 2000;

Type instance_of(const Type& type) {
  if (type.kind == Kind::Class) return {.kind = Kind::Instance, .code = type.code};
  if (type.kind == Kind::Library) return {.kind = Kind::Made, .api = type.api, .name = type.name};
  return {};
}

std::span<const ir::Instruction> start_of(const ir::Function& function) {
  return std::span(function.instructions).first(std::min(function.instructions.size(), kMaxInstructions));
}

}  // namespace

class Resolver::Step {
 public:
  explicit Step(Resolver& resolver) : resolver_(resolver) {
    if (resolver_.depth_++ == 0) resolver_.steps_ = 0;
    ++resolver_.steps_;
  }
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  ~Step() { --resolver_.depth_; }

  bool is_too_far() const { return resolver_.depth_ > kMaxDepth || resolver_.steps_ > kMaxSteps; }

 private:
  Resolver& resolver_;
};

Resolver::Resolver(Index& index, std::optional<uint32_t> only_file)
    : index_(index), program_(index.program), models_(index.models), only_file_(only_file) {}

Type Resolver::value(const Code& code, ir::Register value) {
  if (value.is_variable()) return variable(code, value);
  return value ? result(code, *code.function->definition_of(value)) : Type();
}

Type Resolver::result(const Code& code, const ir::Instruction& instruction) {
  const Step step(*this);
  return step.is_too_far() ? Type() : follow(code, instruction);
}

Type Resolver::follow(const Code& code, const ir::Instruction& instruction) {
  const auto operands = code.function->operands_of(instruction);
  const auto operand = [&](size_t index) { return value(code, operands[index].value); };
  switch (instruction.op) {
    case Op::Assign: return operands.empty() ? Type() : operand(0);
    case Op::Import: return imported(code, instruction);
    case Op::LoadGlobal: return global(code, instruction.name);
    case Op::LoadMember: {
      const Type own = bound(code, instruction.name);
      return own ? own : global(code, instruction.name);
    }
    case Op::LoadCell: return cell(code, instruction.index);
    case Op::LoadField: return member(operand(0), instruction.name);
    case Op::Closure: return {.kind = Kind::Function, .code = &program_.nested(code, instruction.index)};
    case Op::Class: return {.kind = Kind::Class, .code = &program_.nested(code, instruction.index)};
    case Op::Decorate: return operand(1);
    case Op::Build:
      return {.kind = instruction.as<ir::Shape>() <= ir::Shape::Dict ? Kind::Container : Kind::Unknown,
              .shape = instruction.as<ir::Shape>()};
    // `first, second = one(), other()`
    case Op::Unpack: {
      const ir::Instruction* display = code.function->definition_of(operands[0].value);
      const bool is_known =
          display != nullptr && display->op == Op::Build && display->as<ir::Shape>() == ir::Shape::Tuple &&
          instruction.as<ir::Pick>() == ir::Pick::FromStart && instruction.index < display->operand_count &&
          std::ranges::all_of(
              code.function->operands_of(*display),
              [](const ir::Operand& it) { return it.spread == ir::Spread::None; });
      return is_known ? value(code, code.function->operands_of(*display)[instruction.index].value) : Type();
    }
    // `Base[T]`
    case Op::LoadItem: {
      const Type generic = operand(0);
      return generic.kind == Kind::Class || generic.kind == Kind::Library ? generic : Type();
    }
    case Op::Call: {
      const Type callee = operand(0);
      if (callee.kind != Kind::Library || callee.api == nullptr) return call(callee, operands.size() - 1);
      if (callee.api->effect == Effect::Super && code.is_method())
        return {.kind = Kind::Made, .code = code.parent, .api = callee.api};
      const size_t subject = callee.api->argument + 1;
      const bool is_same = callee.api->effect == Effect::Identity && subject < operands.size();
      return is_same ? operand(subject) : call(callee, operands.size() - 1);
    }
    case Op::CallMethod: {
      const Type receiver = operand(0);
      const Type method = member(receiver, instruction.name);
      if (method) return call(method, operands.size() - 1);
      // `model.to(device)`
      const Api* api = models_.method(instruction.name, Receiver::Module);
      const bool is_same =
          api != nullptr && (api->effect == Effect::Identity || api->effect == Effect::Train);
      return is_same ? receiver : Type();
    }
    default: return {};
  }
}

Type Resolver::call(const Type& callee, size_t arguments) {
  if (callee.is_callable()) return inferred_result(*callee.code);
  Type made = instance_of(callee);
  made.has_options = arguments > 1;
  return made;
}

Type Resolver::parameter(const Code& code, const ir::Parameter& parameter) {
  const bool is_first = &parameter == code.function->parameters.data();
  if (!is_first || !code.is_method() || parameter.kind != ir::ParameterKind::Positional)
    return parameter.kind <= ir::ParameterKind::KeywordOnly ? declared(code, parameter.type) : Type();
  for (const ir::Register decorator : decorators_of(code)) {
    const Api* api = value(*code.parent, decorator).api;
    if (api != nullptr && api->effect == Effect::StaticMethod) return declared(code, parameter.type);
    if (api != nullptr && api->effect == Effect::ClassMethod)
      return {.kind = Kind::Class, .code = code.parent};
  }
  return {.kind = Kind::Instance, .code = code.parent};
}

Type Resolver::variable(const Code& code, ir::Register variable) {
  const Step step(*this);
  if (step.is_too_far()) return {};
  for (const ir::Parameter& given : code.function->parameters) {
    if (given.binding.result == variable) return parameter(code, given);
  }
  size_t tried = 0;
  for (const ir::Instruction& store : start_of(*code.function)) {
    if (store.result != variable) continue;
    if (const Type type = stored(code, store)) return type;
    // In `x = f(x)` the search would go round.
    if (++tried == 2) break;
  }
  return {};
}

Type Resolver::cell(const Code& code, uint32_t index) {
  if (const Id<ir::Cell> outer = code.function->cells[index].outer) return cell(*code.parent, outer.index());
  const auto binds_it = [&](const ir::Instruction& it) {
    return it.op == Op::StoreCell && it.index == index;
  };
  for (const ir::Parameter& given : code.function->parameters) {
    if (binds_it(given.binding)) return parameter(code, given);
  }
  const auto instructions = start_of(*code.function);
  const auto store = std::ranges::find_if(instructions, binds_it);
  return store != instructions.end() ? stored(code, *store) : Type();
}

// What is assigned says more than the annotation, which may name a base class.
Type Resolver::stored(const Code& code, const ir::Instruction& store) {
  const auto operands = code.function->operands_of(store);
  const bool has_value = operands.size() > (store.op == Op::StoreField ? 1U : 0U);
  const Type assigned = has_value ? value(code, operands.back().value) : Type();
  const ir::TypeName* annotation = code.function->annotation_of(store);
  const bool is_vague = !assigned || (assigned.kind == Kind::Made && assigned.api == nullptr);
  return is_vague && annotation != nullptr ? declared(code, *annotation) : assigned;
}

Type Resolver::bound(const Code& scope, Symbol name) {
  const auto found = scope.bindings.find(name);
  if (found == scope.bindings.end()) return {};
  for (const ir::Instruction* store : found->second | std::views::reverse | std::views::take(kMaxStores)) {
    if (const Type type = stored(scope, *store)) return type;
  }
  return {};
}

Type Resolver::declared(const Code& code, const ir::TypeName& annotation) {
  const Step step(*this);
  if (annotation.empty() || step.is_too_far()) return {};
  Type type = global(code, annotation.front());
  for (const Symbol part : std::span(annotation).subspan(1)) type = member(type, part);
  return instance_of(type);
}

Type Resolver::library(Symbol name) const {
  return {.kind = Kind::Library, .api = models_.function(name), .name = name};
}

Type Resolver::imported(const Code& code, const ir::Instruction& import) {
  const Package* package = program_.imported(code, import, models_.is_library(import.name));
  if (package != nullptr) return {.kind = Kind::Package, .package = package};
  return import.index > 0 ? Type() : library(import.name);
}

Type Resolver::global(const Code& code, Symbol name) {
  const Step step(*this);
  const Code& top = program_.nested(code, 0);
  if (step.is_too_far()) return {};
  if (top.bindings.contains(name)) return bound(top, name);
  if (const Type builtin = library(qualify(words::kBuiltins, name)); builtin.api != nullptr) return builtin;
  for (const ir::Instruction& import : std::views::reverse(top.unit->ir.wildcard_imports)) {
    const Type found = member(imported(top, import), name);
    if (found && (found.kind != Kind::Library || found.api != nullptr)) return found;
  }
  return {};
}

Type Resolver::package_member(const Package& package, Symbol name) {
  const Package* child = package.child(name.text());
  // A model says more than the source would, so it wins where the library itself is being checked.
  if (child == nullptr && models_.is_library(package.name)) {
    if (const Type modelled = library(qualify(package.name, name)); modelled.api != nullptr) return modelled;
  }
  if (package.file && only_file_.value_or(*package.file) == *package.file) {
    const Code& top = program_.open(*package.file);
    // `from .name import name` puts a definition in the place of its module.
    const bool is_own = child == nullptr || (top.bindings.contains(name) && !imports_child(top, name));
    if (const Type own = is_own ? global(top, name) : Type()) return own;
  }
  return child != nullptr ? Type{.kind = Kind::Package, .package = child} : Type();
}

// As `from . import name` does in an `__init__`.
bool Resolver::imports_child(const Code& top, Symbol name) {
  const ir::Function& function = *top.function;
  const auto operands = function.operands_of(*top.bindings.at(name).back());
  const ir::Instruction* load = operands.empty() ? nullptr : function.definition_of(operands[0].value);
  return load != nullptr && load->op == Op::LoadField &&
         value(top, function.operands_of(*load)[0].value).package == top.package;
}

Type Resolver::member(const Type& owner, Symbol name) {
  switch (owner.kind) {
    case Kind::Package: return package_member(*owner.package, name);
    case Kind::Library: return library(qualify(owner.name, name));
    case Kind::Class: return class_member(*owner.code, name, false);
    case Kind::Instance: {
      const Type method = class_member(*owner.code, name, true);
      return method.kind == Kind::Method ? method : inferred_field(*owner.code, name);
    }
    // `super()`
    case Kind::Made: return owner.code != nullptr ? class_member(*owner.code, name, true, 1) : Type();
    default: return {};
  }
}

Type Resolver::class_member(const Code& body, Symbol name, bool is_on_instance, size_t skipped) {
  const Code* own = &body;
  const bool stays_here = !may_ask_lineage_ || (skipped == 0 && body.bindings.contains(name));
  for (const Code* ancestor :
       (stays_here ? std::span(&own, 1) : std::span(index_.lineage(body).classes)).subspan(skipped)) {
    if (!ancestor->bindings.contains(name)) continue;
    ReadLog::note_file(ancestor->file);
    Type found = bound(*ancestor, name);
    if (found.kind != Kind::Function) return found;
    if (is_on_instance) found.kind = Kind::Method;
    for (const ir::Register decorator : decorators_of(*found.code)) {
      const Api* api = value(*found.code->parent, decorator).api;
      if (api != nullptr && api->effect == Effect::StaticMethod) found.kind = Kind::Function;
      if (api != nullptr && api->effect == Effect::ClassMethod) found.kind = Kind::Method;
      if (api != nullptr && (api->effect == Effect::Property || api->effect == Effect::CachedProperty))
        return inferred_result(*found.code);
    }
    return found;
  }
  return {};
}

Type Resolver::inferred_field(const Code& body, Symbol name) {
  if (!may_ask_lineage_ || only_file_) return {};
  return may_ask_types_ ? index_.field_type(body, name) : field(body, name);
}

Type Resolver::inferred_result(const Code& function) {
  if (!may_ask_lineage_ || only_file_) return {};
  return may_ask_types_ ? index_.result_type(function) : returned(function);
}

Type Resolver::field(const Code& body, Symbol name) {
  const Step step(*this);
  if (step.is_too_far()) return {};
  for (const Code* ancestor : index_.lineage(body).classes) {
    for (const Site& store : index_.stores_to(*ancestor, name) | std::views::take(kMaxStores)) {
      if (const Type type = stored(*store.code, *store.instruction)) return type;
    }
  }
  return class_member(body, name, true);
}

Type Resolver::returned(const Code& function) {
  const Step step(*this);
  const ir::Function& body = *program_.open(function).function;
  if (body.is_generator || step.is_too_far()) return {};
  if (const Type annotated = declared(function, body.return_type); annotated.kind == Kind::Instance)
    return annotated;
  size_t tried = 0;
  for (const ir::Instruction& exit : body.instructions) {
    if (exit.op != Op::Return || exit.operand_count == 0) continue;
    if (const Type type = value(function, body.operands_of(exit)[0].value)) return type;
    if (++tried == kMaxStores) break;
  }
  return declared(function, body.return_type);
}

std::vector<ir::Register> decorators_of(const Code& code) {
  std::vector<ir::Register> decorators;
  if (code.definition == nullptr) return decorators;
  // A function always ends with an instruction that is no `Decorate`.
  for (const ir::Instruction* next = code.definition + 1; next->op == Op::Decorate; ++next)
    decorators.push_back(code.parent->function->operands_of(*next)[0].value);
  return decorators;
}

const Code* class_of_receiver(const Code& code, ir::Register value) {
  const Code* owner = &code;
  const ir::Instruction* load = code.function->definition_of(value);
  if (load != nullptr && load->op != Op::LoadCell) return nullptr;
  uint32_t cell = load != nullptr ? load->index : 0;
  for (; load != nullptr && owner->function->cells[cell].outer; owner = owner->parent)
    cell = owner->function->cells[cell].outer.index();
  if (!owner->is_method() || owner->function->parameters.empty()) return nullptr;
  const ir::Instruction& first = owner->function->parameters.front().binding;
  const bool is_first =
      load != nullptr ? first.op == Op::StoreCell && first.index == cell : first.result == value;
  return is_first ? owner->parent : nullptr;
}

Type callee_of(Resolver& resolver, const Code& code, const ir::Instruction& call) {
  const Type first = resolver.value(code, code.function->operands_of(call)[0].value);
  return call.op == Op::Call ? first : resolver.member(first, call.name);
}

}  // namespace torchleak
