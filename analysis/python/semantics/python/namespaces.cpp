#include "analysis/python/semantics/python/namespaces.h"

#include "analysis/python/semantics/python/builtins.h"
#include "analysis/python/semantics/python/functions.h"
#include "analysis/python/semantics/python/instructions.h"
#include "analysis/python/semantics/python/managers.h"

namespace torchleak {

using ir::Op;

namespace {

constexpr size_t kMaxAlternativeDefinitions = 3;

bool is_conditional(const ir::Function& function, const ir::Instruction& instruction) {
  const auto index = static_cast<uint32_t>(&instruction - function.instructions.data());
  return std::ranges::upper_bound(function.blocks, index, {}, &ir::Block::end_instruction)->region.index() !=
         0;
}

}  // namespace

ObjectId Namespaces::namespace_of(const Package& package) {
  ObjectId& known = by_package_[&package];
  if (!known) {
    known = heap_.add({.kind = ObjectKind::Namespace,
                       .born = {.scope = Timeline::kRoot},
                       .name = package.name,
                       .code = package.file ? &knowledge_.program.open(*package.file) : nullptr,
                       .package = &package});
    if (package.file) run_.dependencies.files.push_back(*package.file);
  }
  return known;
}

ObjectId Namespaces::external(Symbol name) {
  if (name.empty()) return vm_.unknown();
  ObjectId& known = externals_.try_emplace(name, {}).first;
  if (!known) {
    known = heap_.add({.kind = ObjectKind::External,
                       .born = {.scope = Timeline::kRoot},
                       .name = name,
                       .api = knowledge_.models.function(name)});
  }
  return known;
}

ObjectId Namespaces::import_module(const Code& importer, const ir::Instruction& instruction) {
  const Package* package =
      knowledge_.program.imported(importer, instruction, knowledge_.models.is_library(instruction.name));
  if (package != nullptr) return namespace_of(*package);
  return instruction.index > 0 ? vm_.unknown() : external(instruction.name);
}

ObjectId Namespaces::submodule(ObjectId parent, Symbol name) {
  run_.dependencies.submodules.push_back(name);
  const Package* child = heap_[parent].package->child(name.text());
  return child != nullptr ? namespace_of(*child) : ObjectId();
}

// A name that is bound in several places must follow the order of the script.
void Namespaces::import_if_rebound(const ir::Instruction& store) {
  const Code& code = *vm_.frame->code;
  if (code.bindings.at(store.name).size() == 1) return;
  const ObjectId module = namespace_of(*code.package);
  vm_.site = {&code, &store};
  vm_.write(module, EdgeKind::Field, {store.name}, evaluate_definition(code, module, store));
}

Value Namespaces::load_global(Symbol name) {
  const Package& package = *vm_.frame->code->package;
  const Code& top_level = knowledge_.program.nested(*vm_.frame->code, 0);
  if (name == words::kModuleName) {
    return vm_.constant(ir::Literal::Text, &top_level == vm_.running_module() ? words::kMain : package.name);
  }
  Value value = declared_member(namespace_of(package), name);
  if (value.empty()) value = wildcard_member(top_level, name);
  if (!value.empty()) return value;
  const ObjectId builtin = external(qualify(words::kBuiltins, name));
  return heap_[builtin].api != nullptr ? builtin : vm_.assume(namespace_of(package), EdgeKind::Field, {name});
}

Value Namespaces::module_member(ObjectId module, Symbol name) {
  const Object& object = heap_[module];
  // A model says more than the source would, so it wins where the library itself is being checked.
  if (knowledge_.models.is_library(object.name)) {
    const ObjectId modelled = external(qualify(object.name, name));
    if (heap_[modelled].api != nullptr && !submodule(module, name)) {
      // Whether a gathering is really released is for the source to show, so that runs beside the model.
      const ObjectId own =
          heap_[modelled].does(Effect::Gather) ? declared_member(module, name).only() : ObjectId();
      if (own) heap_[modelled].origin = heap_[own].kind == ObjectKind::Class ? own : heap_[own].origin;
      return modelled;
    }
  }
  Value value = declared_member(module, name);
  if (value.empty()) value = submodule(module, name);
  if (value.empty() && object.code != nullptr) value = wildcard_member(*object.code, name);
  return value;
}

Value Namespaces::wildcard_member(const Code& module, Symbol name) {
  if (open_wildcards_.size() >= limits::kLookUpDepth ||
      std::ranges::find(open_wildcards_, &module) != open_wildcards_.end()) {
    return {};
  }
  open_wildcards_.push_back(&module);
  Value value;
  const std::vector<ir::Instruction>& imports = module.unit->ir.wildcard_imports;
  for (auto import = imports.rbegin(); import != imports.rend() && value.empty(); ++import) {
    const ObjectId source = import_module(module, *import);
    if (heap_[source].kind == ObjectKind::Namespace) value = module_member(source, name);
    if (heap_[source].kind != ObjectKind::External) continue;
    const Symbol full_name = qualify(heap_[source].name, name);
    if (knowledge_.models.has_exact_function(full_name)) value = external(full_name);
  }
  open_wildcards_.pop_back();
  return value;
}

// A name that a top level or a class body binds.
Value Namespaces::declared_member(ObjectId owner, Symbol name) {
  const Code* code = heap_[owner].code;
  Value value = vm_.read(owner, EdgeKind::Field, {name});
  if (!value.empty() || code == nullptr || open_definitions_.size() >= limits::kLookUpDepth) return value;
  const auto found = code->bindings.find(name);
  if (found == code->bindings.end()) return value;

  // In `x = builtins_.wrap(x)`, the inner name means the definition before.
  const std::vector<const ir::Instruction*>& stores = found->second;
  auto end = std::ranges::find_first_of(stores, open_definitions_);
  const bool is_final = end == stores.end();
  for (size_t taken = 0; end != stores.begin() && taken < kMaxAlternativeDefinitions;) {
    const ir::Instruction& store = **--end;
    if (store.operand_count == 0) continue;
    value.add(evaluate_definition(*code, owner, store));
    ++taken;
    if (!is_conditional(*code->function, store)) break;
  }
  if (!is_final) return value;
  // Flags and placeholders exist to be changed from elsewhere.
  if (!value.empty() &&
      !heap_.any(value, [](const Object& object) { return object.literal > ir::Literal::True; })) {
    value.add(vm_.assume(owner, EdgeKind::Field, {name}));
  }
  for (const ObjectId id : value) {
    heap_.add(Edge{.from = owner, .to = id, .is_assumed = true, .slot = {name}, .added = heap_[owner].born});
  }
  return value;
}

Value Namespaces::evaluate_definition(const Code& code, ObjectId owner, const ir::Instruction& instruction) {
  const ScopedValue in_scope(vm_.scope,
                             vm_.open_scope({.kind = ScopeKind::Setup, .parent = Timeline::kRoot}));
  const ScopedValue at_site(vm_.site, {&code, &instruction});
  const ScopedValue with_gradients(vm_.gradients, true);
  const ScopedValue as_plain_call(managers_.wants_manager, false);
  // It has accounts of its own, so that what a name means does not depend on when it is first used.
  const ScopedValue fresh_accounts(vm_.budget.accounts, {});
  std::vector<LoopState> outer_loops = std::exchange(vm_.loops, {});
  Frame frame{.code = &code, .object = owner, .owner = owner};
  functions_.open_cells(frame);
  const ScopedValue in_frame(vm_.frame, &frame);
  open_definitions_.push_back(&instruction);
  const bool is_store = instruction.op == Op::StoreGlobal || instruction.op == Op::StoreMember;
  const Value value =
      evaluate_backwards(instruction, is_store ? vm_.site.operands()[0].value : instruction.result);
  open_definitions_.pop_back();
  vm_.loops = std::move(outer_loops);
  return value;
}

// Runs only the instructions that `value` is computed from.
Value Namespaces::evaluate_backwards(const ir::Instruction& user, ir::Register value) {
  const ir::Function& function = *vm_.frame->code->function;
  ++vm_.budget.total;
  if (vm_.budget.is_exhausted()) return vm_.unknown();
  const ScopedValue deeper(vm_.budget.nesting, vm_.budget.nesting + 1);
  if (value.is_variable() && function.variables[value.index].empty()) {
    // The two arms of a conditional expression.
    Value arms;
    int missing = 2;
    for (const ir::Instruction* earlier = &user; missing > 0 && earlier != function.instructions.data();) {
      if ((--earlier)->result != value) continue;
      arms.add(evaluate_backwards(*earlier, function.operands_of(*earlier)[0].value));
      --missing;
    }
    return arms.empty() ? vm_.unknown() : arms;
  }
  const ir::Instruction* definition = function.definition_of(value);
  if (definition == nullptr || definition->op == Op::Next || definition->op >= Op::Enter)
    return vm_.unknown();
  std::vector<Value> inputs;
  for (const ir::Operand& operand : function.operands_of(*definition)) {
    // A large table is data. Only the empty containers in it can come to hold anything.
    const ir::Instruction* made = function.definition_of(operand.value);
    const bool is_cheap =
        made != nullptr && made->operand_count == 0 && (made->op == Op::Build || made->op == Op::Constant);
    const bool is_past_the_limit =
        definition->op == Op::Build && inputs.size() >= limits::kElements && !is_cheap;
    inputs.push_back(is_past_the_limit ? vm_.plain() : evaluate_backwards(*definition, operand.value));
  }
  vm_.site.instruction = definition;
  const Value result = instructions_.evaluate(*definition, inputs);
  return result.empty() ? vm_.unknown() : result;
}

}  // namespace torchleak
