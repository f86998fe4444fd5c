// Imports and global names. A name in another module is evaluated when it is first used.
#include "analysis/python/semantics/interpreter.h"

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

ObjectId Interpreter::namespace_of(const Package& package) {
  ObjectId& known = namespaces_[&package];
  if (!known) {
    known = heap_.add({.kind = ObjectKind::Namespace,
                       .born = {.scope = Timeline::kRoot},
                       .name = package.name,
                       .code = package.code,
                       .package = &package});
    if (package.code != nullptr)
      run_.dependencies.files.push_back(knowledge_.program.open(*package.code).file);
  }
  return known;
}

ObjectId Interpreter::external(Symbol name) {
  ObjectId& known = externals_[name];
  if (!known) {
    known = heap_.add({.kind = ObjectKind::External,
                       .born = {.scope = Timeline::kRoot},
                       .name = name,
                       .api = knowledge_.models.function(name)});
  }
  return known;
}

ObjectId Interpreter::import_module(const Code& importer, const ir::Instruction& instruction) {
  std::string_view rest = instruction.name.text();
  const auto take_part = [&rest] {
    const std::string_view part = rest.substr(0, rest.find('.'));
    rest.remove_prefix(std::min(rest.size(), part.size() + 1));
    return part;
  };
  const bool is_relative = instruction.index > 0;
  const Package* package = is_relative ? Program::relative_base(importer, instruction.index)
                                       : knowledge_.program.top_level(importer, take_part());
  // A mere folder that shares a modelled library's name does not hide the library.
  if (package != nullptr && !is_relative && package->code == nullptr && rest.empty() &&
      knowledge_.models.is_library(instruction.name)) {
    package = nullptr;
  }
  while (package != nullptr && !rest.empty()) package = package->child(take_part());
  if (package != nullptr) return namespace_of(*package);
  return is_relative ? unknown() : external(instruction.name);
}

ObjectId Interpreter::submodule(ObjectId parent, Symbol name) {
  run_.dependencies.submodules.push_back(name);
  const Package* child = heap_[parent].package->child(name.text());
  return child != nullptr ? namespace_of(*child) : ObjectId();
}

// A name that is bound in several places must follow the order of the script.
void Interpreter::import_if_rebound(const ir::Instruction& store) {
  const Code& code = *frame_->code;
  if (code.bindings.at(store.name).size() == 1) return;
  const ObjectId module = namespace_of(*code.package);
  site_ = {&code, &store};
  write(module, EdgeKind::Field, {store.name}, evaluate_definition(code, module, store));
}

Value Interpreter::load_global(Symbol name) {
  const Package& package = *frame_->code->package;
  if (name == words::kModuleName) {
    return constant(ir::Literal::Text, package.code == running_module_ ? words::kMain : package.name);
  }
  Value value = declared_member(namespace_of(package), name);
  if (value.empty() && package.code != nullptr) value = wildcard_member(*package.code, name);
  if (!value.empty()) return value;
  const ObjectId builtin = external(qualify(words::kBuiltins, name));
  return heap_[builtin].api != nullptr ? builtin : assume(namespace_of(package), EdgeKind::Field, {name});
}

Value Interpreter::module_member(ObjectId module, Symbol name) {
  const Object& object = heap_[module];
  // A model says more than the source would, so it wins where the library itself is being checked.
  if (knowledge_.models.is_library(object.name)) {
    const ObjectId modelled = external(qualify(object.name, name));
    if (heap_[modelled].api != nullptr && !submodule(module, name)) return modelled;
  }
  Value value = declared_member(module, name);
  if (value.empty()) value = submodule(module, name);
  if (value.empty() && object.code != nullptr) value = wildcard_member(*object.code, name);
  return value;
}

Value Interpreter::wildcard_member(const Code& module, Symbol name) {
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
Value Interpreter::declared_member(ObjectId owner, Symbol name) {
  const Code* code = heap_[owner].code;
  Value value = read(owner, EdgeKind::Field, {name});
  if (!value.empty() || code == nullptr || open_definitions_.size() >= limits::kLookUpDepth) return value;
  const auto found = code->bindings.find(name);
  if (found == code->bindings.end()) return value;

  // In `x = wrap(x)`, the inner name means the definition before.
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
      !any(value, [](const Object& object) { return object.literal > ir::Literal::True; })) {
    value.add(assume(owner, EdgeKind::Field, {name}));
  }
  for (const ObjectId id : value) {
    heap_.add(Edge{.from = owner, .to = id, .is_assumed = true, .slot = {name}, .added = heap_[owner].born});
  }
  return value;
}

Value Interpreter::evaluate_definition(const Code& code, ObjectId owner, const ir::Instruction& instruction) {
  const ScopedValue in_scope(scope_, open_scope({.kind = ScopeKind::Setup, .parent = Timeline::kRoot}));
  const ScopedValue at_site(site_, {&code, &instruction});
  const ScopedValue with_gradients(gradients_, true);
  const ScopedValue as_plain_call(wants_manager_, false);
  const ScopedValue free_of_charge(steps_, steps_);
  std::vector<LoopState> outer_loops = std::exchange(loops_, {});
  Frame frame{
      .code = &code, .object = owner, .owner = owner, .step_limit = steps_ + limits::kConstructorSteps};
  open_cells(frame);
  const ScopedValue in_frame(frame_, &frame);
  open_definitions_.push_back(&instruction);
  const bool is_store = instruction.op == Op::StoreGlobal || instruction.op == Op::StoreMember;
  const Value value =
      evaluate_backwards(instruction, is_store ? site_.operands()[0].value : instruction.result);
  open_definitions_.pop_back();
  loops_ = std::move(outer_loops);
  return value;
}

// Runs only the instructions that `value` is computed from.
Value Interpreter::evaluate_backwards(const ir::Instruction& user, ir::Register value) {
  const ir::Function& function = *frame_->code->function;
  if (nesting_ > limits::kNesting || ++total_steps_ > limits::kLastStep) return unknown();
  const ScopedValue deeper(nesting_, nesting_ + 1);
  if (value.is_variable() && function.variables[value.index].empty()) {
    // The two arms of a conditional expression.
    Value arms;
    int missing = 2;
    for (const ir::Instruction* earlier = &user; missing > 0 && earlier != function.instructions.data();) {
      if ((--earlier)->result != value) continue;
      arms.add(evaluate_backwards(*earlier, function.operands_of(*earlier)[0].value));
      --missing;
    }
    return arms.empty() ? unknown() : arms;
  }
  const ir::Instruction* definition = function.definition_of(value);
  if (definition == nullptr || definition->op == Op::Next || definition->op >= Op::Enter) return unknown();
  std::vector<Value> inputs;
  for (const ir::Operand& operand : function.operands_of(*definition)) {
    const bool is_past_the_limit = definition->op == Op::Build && inputs.size() >= limits::kElements;
    inputs.push_back(is_past_the_limit ? plain() : evaluate_backwards(*definition, operand.value));
  }
  site_.instruction = definition;
  const Value result = evaluate(*definition, inputs);
  return result.empty() ? unknown() : result;
}

}  // namespace torchleak
