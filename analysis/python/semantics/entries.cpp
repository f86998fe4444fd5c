// Plays the part of an entry point's unseen callers.
#include "analysis/python/semantics/interpreter.h"

namespace torchleak {

Run interpret(const Entry& entry, const Knowledge& knowledge) {
  return Interpreter(knowledge).run_entry(entry);
}

IsolatedRun interpret_alone(const Code& code, const Knowledge& knowledge) {
  return Interpreter(knowledge).run_alone(code);
}

Run Interpreter::run_entry(const Entry& entry) {
  const Code& code = *entry.code;
  run_.entry = entry;
  entry_function_ = &code;
  site_ = {.code = &code};
  gradients_ = entry.context.gradients;
  if (code.parent == nullptr) {
    running_module_ = &code;
    step_cost_ = 1;
    entry_steps_ = limits::kProgramSteps;
    call_function(make_closure(code, {}), {});
  } else if (code.function->kind == ir::FunctionKind::ClassBody) {
    run_inherited_entry(code);
  } else if (code.is_method()) {
    run_method_entry(code, class_of(*code.parent));
  } else {
    run_function_entry(code);
  }
  run_leftovers();
  return finish();
}

IsolatedRun Interpreter::run_alone(const Code& code) {
  run_.entry.code = entry_function_ = &code;
  site_ = {.code = &code};
  entry_steps_ = limits::kSummarySteps;
  step_cost_ = 1;
  const Value result = call_function(make_closure(code, {}), Arguments::unseen());
  run_.results.assign(result.begin(), result.end());
  return {finish(), entry_parameters_};
}

void Interpreter::run_function_entry(const Code& code) {
  Value callee;
  if (code.parent->parent == nullptr)
    callee = declared_member(namespace_of(*code.package), code.function->name);
  if (callee.empty()) callee = make_closure(code, {});
  drive(RepeatReason::Assumed, [&] { call_as_entry(code, callee, {}); });
}

// A base class's `forward` or `training_step` may be a template that this class fills in.
void Interpreter::run_inherited_entry(const Code& body) {
  const ObjectId type = class_of(body);
  if (!heap_[type].has(Trait::ModuleClass)) return;
  for (const Symbol name : {words::kTrainingStep, words::kForward}) {
    const Code* inherited = code_behind(class_member(type, name));
    if (inherited == nullptr) continue;
    if (inherited->parent == &body || !inherited->is_method()) return;
    entry_function_ = inherited;
    run_method_entry(*inherited, type);
    return;
  }
}

void Interpreter::run_method_entry(const Code& code, ObjectId type) {
  const Symbol name = code.function->name;
  if (heap_[type].has(Trait::FunctionClass) &&
      (name == words::kForward || name == words::kBackward || name == words::kSetupContext)) {
    run_autograd_entry(type);
    return;
  }
  if (name == words::kInit) {
    run_constructor_entry(type);
    return;
  }
  const Value members = class_member(type, name);
  const bool is_static = any(members, [](const Object& member) { return member.does(Effect::StaticMethod); });
  const bool needs_instance =
      !is_static && !any(members, [](const Object& member) { return member.does(Effect::ClassMethod); });
  const ObjectId instance = needs_instance ? set_up_instance(type) : ObjectId();
  run_.callback = callback_for(type, name);
  if (run_.callback != nullptr) step_cost_ = 1;
  gradients_ &= run_.callback == nullptr || run_.callback->gradients;
  drive(run_.callback != nullptr ? RepeatReason::Framework : RepeatReason::Assumed, [&] {
    const bool is_forward = name == words::kForward && heap_[type].has(Trait::ModuleClass);
    const ScopedValue in_scope(
        scope_, is_forward ? open_scope({.kind = ScopeKind::Forward, .subject = instance}) : scope_);
    call_as_entry(code, members.where([&](ObjectId id) { return heap_[id].is_callable(); }),
                  is_static ? Arguments() : Arguments::of({instance ? instance : type}));
  });
}

void Interpreter::run_autograd_entry(ObjectId function_class) {
  // Its methods always run with gradients off, so their callers say nothing about `apply`.
  gradients_ = true;
  drive(RepeatReason::Framework, [&] {
    const size_t index = run_.applications.size();
    const Value outputs = apply_function(function_class, Arguments::unseen());
    run_.results.insert(run_.results.end(), outputs.begin(), outputs.end());
    if (run_.applications.size() > index) run_function_backward(run_.applications.size() - 1, true);
  });
}

void Interpreter::run_constructor_entry(ObjectId type) {
  drive(RepeatReason::Assumed, [&] { run_.results.push_back(instantiate(type, Arguments::unseen())); });
}

ObjectId Interpreter::set_up_instance(ObjectId type) {
  const ScopedValue in_scope(scope_, open_scope({.kind = ScopeKind::Setup, .reason = RepeatReason::Assumed}));
  const ScopedValue allowance(entry_steps_, limits::kConstructorSteps);
  const ScopedValue same_mode(gradients_, gradients_);
  const ObjectId instance = instantiate(type, Arguments::unseen());
  heap_[instance].traits.add(Trait::Assumed);
  // Other methods may have run since, so a flag or placeholder may hold anything by now.
  for (const EdgeId id : heap_.out_of(instance)) {
    const Edge& edge = heap_[id];
    if (edge.kind == EdgeKind::Field && heap_[edge.to].kind == ObjectKind::Constant)
      assume(instance, EdgeKind::Field, edge.slot);
  }
  return instance;
}

const Callback* Interpreter::callback_for(ObjectId type, Symbol method) {
  if (!knowledge_.models.is_callback_name(method)) return nullptr;
  for (const ObjectId ancestor : run_.lineages[type]) {
    if (const Callback* callback = knowledge_.models.callback(heap_[ancestor].name, method)) return callback;
  }
  return heap_[type].has(Trait::ModuleClass) ? knowledge_.models.callback(words::kModuleBase, method)
                                             : nullptr;
}

void Interpreter::drive(RepeatReason reason, const std::function<void()>& body) {
  const auto pass = [&] {
    const ScopedValue same_mode(gradients_, gradients_);
    body();
    return true;
  };
  if (reason == RepeatReason::Assumed && !run_.entry.context.repeats) {
    pass();
  } else {
    run_passes({.reason = reason}, pass);
  }
}

// `callee` is the function with its decorators. If they do not lead to it, it is called bare.
void Interpreter::call_as_entry(const Code& code, const Value& callee, const Arguments& arguments) {
  Arguments open = arguments;
  open.is_open = true;
  const size_t first_visit = run_.visits.size();
  Value result = call(callee, open);
  if (std::ranges::count(std::span(run_.visits).subspan(first_visit), &code, &Visit::code) == 0) {
    result = call(make_closure(code, {}), open);
  }
  if (any_is(result, ObjectKind::Generator)) {
    const Value manager = result;
    result = enter(manager);
    exit(manager);
  }
  run_.results.insert(run_.results.end(), result.begin(), result.end());
  if (run_.callback == nullptr || !run_.callback->returns_loss || !gradients_) return;
  std::vector<ObjectId> losses;
  for (const ObjectId id : result) {
    const Value named = heap_[id].kind == ObjectKind::Dict
                            ? read(id, EdgeKind::Element, {.key = constant(ir::Literal::Text, words::kLoss)})
                        : heap_[id].kind == ObjectKind::Tuple ? load_item(id, position(0))
                                                              : Value(id);
    for (const ObjectId loss : named) {
      if (!heap_[loss].may_be_tensor()) continue;
      mark_attached(loss, heap_[loss].is_tensor_like());
      losses.push_back(loss);
    }
  }
  backpropagate(losses, {});
}

void Interpreter::run_leftovers() {
  entry_steps_ = limits::kFunctionSteps;
  site_ = {.code = run_.entry.code};
  const std::vector<Value> callbacks = std::exchange(step_callbacks_, {});
  for (const Value& callback : std::span(callbacks).first(std::min(callbacks.size(), limits::kElements))) {
    const Value callables = callback.where([&](ObjectId id) { return heap_[id].is_callable(); });
    drive(RepeatReason::Framework, [&] {
      const Value result = call(callables, Arguments::unseen());
      run_.results.insert(run_.results.end(), result.begin(), result.end());
    });
  }
  fire_idle_hooks();
}

Run Interpreter::finish() {
  run_.is_abandoned = total_steps_ > limits::kLastStep;
  run_.dependencies.remove_duplicates();
  return std::move(run_);
}

}  // namespace torchleak
