#include "analysis/python/semantics/entries.h"

#include "analysis/python/machine/control_flow.h"
#include "analysis/python/semantics/python/calls.h"
#include "analysis/python/semantics/python/classes.h"
#include "analysis/python/semantics/python/containers.h"
#include "analysis/python/semantics/python/functions.h"
#include "analysis/python/semantics/python/managers.h"
#include "analysis/python/semantics/python/namespaces.h"
#include "analysis/python/semantics/python/releases.h"
#include "analysis/python/semantics/python/static_types.h"
#include "analysis/python/semantics/torch/autograd.h"
#include "analysis/python/semantics/torch/custom_functions.h"
#include "analysis/python/semantics/torch/hooks.h"

namespace torchleak {
namespace {

uint32_t allowance_for(const Code& entry, Flags<Action> actions) {
  const bool has_model = actions.has_any({Action::UsesModules, Action::Notable});
  if (entry.parent == nullptr && actions.has(Action::Backward)) return limits::kProgramAllowance;
  // A test can give only notes, and only in its own file.
  if (entry.unit->role == Role::Test) return limits::kLeastAllowance;
  if (actions.has_any({Action::Backward, Action::RegistersHook})) return limits::kTrainingAllowance;
  const bool runs_a_model = entry.parent == nullptr && has_model && actions.has(Action::RunsModel);
  return runs_a_model ? limits::kModelAllowance : limits::kLeastAllowance;
}

}  // namespace

void Entries::run_entry() {
  const Code& code = *run_.entry.code;
  entry_function_ = &code;
  vm_.site = {.code = &code};
  vm_.gradients = run_.entry.context.gradients;
  actions_ = knowledge_.summaries.of(code, horizon_for(code)).actions;
  set_budget();
  if (code.parent == nullptr) {
    functions_.call_function(functions_.make_closure(code, {}), {});
  } else if (code.function->kind == ir::FunctionKind::ClassBody) {
    run_inherited_entry(code);
  } else if (code.is_method()) {
    run_method_entry(code, classes_.class_of(*code.parent));
  } else {
    run_function_entry(code);
  }
  run_leftovers();
  run_.is_abandoned = vm_.budget.total > limits::kLastStep;
  run_.dependencies.remove_duplicates();
}

void Entries::set_budget() {
  vm_.budget.begin(allowance_for(*run_.entry.code, actions_));
  vm_.may_start_graphs =
      run_.callback != nullptr || actions_.has_any({Action::UsesModules, Action::RunsModel, Action::Notable});
  vm_.tracks_all = vm_.running_module() != nullptr || does(Action::Backward);
}

void Entries::run_function_entry(const Code& code) {
  Value callee;
  if (code.parent->parent == nullptr)
    callee = namespaces_.declared_member(namespaces_.namespace_of(*code.package), code.function->name);
  if (callee.empty()) callee = functions_.make_closure(code, {});
  drive(RepeatReason::Assumed, [&] { call_as_entry(code, callee, {}); });
}

// A base class's `forward` or `training_step` may be a template that this class fills in.
void Entries::run_inherited_entry(const Code& body) {
  const ObjectId type = classes_.class_of(body);
  if (!heap_[type].has(Trait::ModuleClass)) return;
  for (const Symbol name : {names_.training_step, names_.forward}) {
    const Code* inherited = calls_.code_behind(classes_.class_member(type, name));
    if (inherited == nullptr) continue;
    if (inherited->parent == &body || !inherited->is_method()) return;
    entry_function_ = inherited;
    actions_ = knowledge_.summaries.of(*inherited, Horizon::Function).actions;
    run_method_entry(*inherited, type);
    return;
  }
}

void Entries::run_method_entry(const Code& code, ObjectId type) {
  const Symbol name = code.function->name;
  if (heap_[type].has(Trait::FunctionClass) &&
      (name == names_.forward || name == names_.backward || name == names_.setup_context)) {
    run_autograd_entry(type);
    return;
  }
  if (name == words::kInit) {
    run_constructor_entry(type);
    return;
  }
  const Value members = classes_.class_member(type, name);
  const bool is_static =
      heap_.any(members, [](const Object& member) { return member.does(Effect::StaticMethod); });
  const bool needs_instance = !is_static && !heap_.any(members, [](const Object& member) {
    return member.does(Effect::ClassMethod);
  });
  const ObjectId instance = needs_instance ? set_up_instance(code, type) : ObjectId();
  run_.callback = callback_for(type, name);
  if (heap_[type].has(Trait::ModuleClass)) actions_.add(Action::UsesModules);
  if (run_.callback != nullptr && run_.callback->returns_loss) actions_.add(Action::Backward);
  set_budget();
  if (run_.callback != nullptr) vm_.note_model();
  vm_.gradients &= run_.callback == nullptr || run_.callback->gradients;
  Arguments arguments = is_static ? Arguments() : Arguments::of({instance ? instance : type});
  if (run_.callback != nullptr && run_.callback->takes_model)
    arguments.list.push_back({vm_.make(ObjectKind::Module, {Trait::Borrowed})});
  drive(run_.callback != nullptr ? RepeatReason::Framework : RepeatReason::Assumed, [&] {
    const bool is_forward = name == names_.forward && heap_[type].has(Trait::ModuleClass);
    const ScopedValue in_scope(
        vm_.scope,
        is_forward ? vm_.open_scope({.kind = ScopeKind::Forward, .subject = instance}) : vm_.scope);
    Arguments given = arguments;
    if (run_.callback != nullptr && run_.callback->takes_index)
      given.list.push_back({vm_.make(ObjectKind::Plain, {Trait::Counter})});
    call_as_entry(code, members.where([&](ObjectId id) { return heap_[id].is_callable(); }), given);
  });
  if (name == words::kEnter && std::ranges::count(run_.events, EventKind::GatherBegan, &Event::kind) > 0)
    run_manager_entry(type);
}

// As `with Manager(...): pass` with the default options, to see whether `__exit__` undoes what `__enter__`
// did.
void Entries::run_manager_entry(ObjectId type) {
  set_budget();
  const ObjectId manager = classes_.instantiate(type, {});
  managers_.enter(manager);
  managers_.exit(manager);
}

void Entries::run_autograd_entry(ObjectId function_class) {
  // Its methods always run with gradients off, so their callers say nothing about `apply`.
  vm_.gradients = true;
  drive(RepeatReason::Framework, [&] {
    const size_t index = run_.applications.size();
    const Value outputs = custom_functions_.apply_function(function_class, Arguments::unseen());
    run_.results.insert(run_.results.end(), outputs.begin(), outputs.end());
    // The framework calls `backward` separately, so a long `forward` must not starve it.
    set_budget();
    if (run_.applications.size() > index)
      custom_functions_.run_function_backward(run_.applications.size() - 1, true);
  });
}

void Entries::run_constructor_entry(ObjectId type) {
  drive(RepeatReason::Assumed,
        [&] { run_.results.push_back(classes_.instantiate(type, Arguments::unseen())); });
}

ObjectId Entries::set_up_instance(const Code& method, ObjectId type) {
  const ScopedValue in_scope(vm_.scope,
                             vm_.open_scope({.kind = ScopeKind::Setup, .reason = RepeatReason::Assumed}));
  vm_.budget.begin(limits::kLeastAllowance);
  const ScopedValue same_mode(vm_.gradients, vm_.gradients);
  const ObjectId instance = classes_.instantiate(type, Arguments::unseen());
  heap_[instance].traits.add(Trait::Assumed);
  // Other methods may have run since, so a flag or placeholder may hold anything by now.
  for (const EdgeId id : heap_.out_of(instance)) {
    const Edge& edge = heap_[id];
    if (edge.kind == EdgeKind::Field && heap_[edge.to].kind == ObjectKind::Constant)
      static_types_.assume_field(instance, edge.slot.name);
  }
  if (does(Action::Unbinds) && does(Action::Reclaims)) releases_.set_up_holders(method, instance);
  return instance;
}

const Callback* Entries::callback_for(ObjectId type, Symbol method) {
  if (!knowledge_.models.is_callback_name(method)) return nullptr;
  for (const ObjectId ancestor : run_.lineages[type]) {
    if (const Callback* callback = knowledge_.models.callback(heap_[ancestor].name, method)) return callback;
  }
  return heap_[type].has(Trait::ModuleClass) ? knowledge_.models.callback(names_.module_base, method)
                                             : nullptr;
}

void Entries::drive(RepeatReason reason, const std::function<void()>& body) {
  const auto pass = [&] {
    const ScopedValue same_mode(vm_.gradients, vm_.gradients);
    body();
    return true;
  };
  if (reason == RepeatReason::Assumed && !run_.entry.context.repeats) {
    pass();
  } else {
    control_.run_passes({.reason = reason}, pass);
  }
}

// `callee` is the function with its decorators. If they do not lead to it, it is called bare.
void Entries::call_as_entry(const Code& code, const Value& callee, const Arguments& arguments) {
  Arguments open = arguments;
  open.is_open = true;
  const size_t first_visit = run_.visits.size();
  Value result = calls_.call(callee, open);
  if (std::ranges::count(std::span(run_.visits).subspan(first_visit), &code, &Visit::code) == 0) {
    result = calls_.call(functions_.make_closure(code, {}), open);
  }
  if (heap_.any_is(result, ObjectKind::Generator)) {
    const Value manager = result;
    result = managers_.enter(manager);
    managers_.exit(manager);
  }
  run_.results.insert(run_.results.end(), result.begin(), result.end());
  if (run_.callback == nullptr || !run_.callback->returns_loss || !vm_.gradients) return;
  std::vector<ObjectId> losses;
  for (const ObjectId id : result) {
    const Value named =
        heap_[id].kind == ObjectKind::Dict
            ? vm_.read(id, EdgeKind::Element, {.key = vm_.constant(ir::Literal::Text, names_.loss)})
        : heap_[id].kind == ObjectKind::Tuple ? containers_.load_item(id, vm_.position(0))
                                              : Value(id);
    for (const ObjectId loss : named) {
      if (!heap_[loss].may_be_tensor()) continue;
      autograd_.mark_attached(loss, heap_[loss].is_tensor_like());
      losses.push_back(loss);
    }
  }
  autograd_.backpropagate(losses, {});
}

void Entries::run_leftovers() {
  vm_.budget.begin(limits::kModelAllowance);
  vm_.site = {.code = run_.entry.code};
  const std::vector<Value> callbacks = std::exchange(step_callbacks_, {});
  for (const Value& callback : std::span(callbacks).first(std::min(callbacks.size(), limits::kElements))) {
    const Value callables = callback.where([&](ObjectId id) { return heap_[id].is_callable(); });
    drive(RepeatReason::Framework, [&] {
      const Value result = calls_.call(callables, Arguments::unseen());
      run_.results.insert(run_.results.end(), result.begin(), result.end());
    });
  }
  hooks_.fire_idle_hooks();
}

}  // namespace torchleak
