#include "analysis/python/semantics/python/dispatch.h"

#include "analysis/python/semantics/effects.h"
#include "analysis/python/semantics/entries.h"
#include "analysis/python/semantics/python/attributes.h"
#include "analysis/python/semantics/python/calls.h"
#include "analysis/python/semantics/python/classes.h"
#include "analysis/python/semantics/python/keepers.h"
#include "analysis/python/semantics/python/skipped_calls.h"
#include "analysis/python/semantics/python/static_types.h"
#include "analysis/python/semantics/torch/custom_functions.h"
#include "analysis/python/semantics/torch/modules.h"

namespace torchleak {
namespace {

// Whether the call, with a receiver put before its arguments, fits the method's signature.
bool accepts(const ir::Function& method, const Arguments& arguments) {
  size_t position = 1;
  for (const Argument& argument : arguments.list) {
    if (sources::taking(method, position, argument.keyword) == 0) return false;
    if (argument.keyword.empty()) ++position;
  }
  for (; position < method.parameters.size() && !arguments.is_open; ++position) {
    const ir::Parameter& left = method.parameters[position];
    if (left.kind <= ir::ParameterKind::KeywordOnly && !left.has_default &&
        arguments.named(left.name).empty())
      return false;
  }
  return true;
}

}  // namespace

bool MethodCalls::gives_tracked(const Arguments& arguments) const {
  const bool trains = entries_.does(Action::Backward);
  return std::ranges::any_of(arguments.list, [&](const Argument& argument) {
    return heap_.any(argument.value, [&](const Object& it) {
      return it.is_tracked() || (trains && it.kind == ObjectKind::Unknown);
    });
  });
}

// Other things have methods named like those that gather and release a parameter. The model's keyword shows
// that it is one, and so does a release in an `__exit__`.
void MethodCalls::recognize_sharded(ObjectId receiver, Symbol name, const Arguments& arguments) {
  const Api* api = knowledge_.models.method(name, Receiver::Tensor);
  if (api == nullptr || (api->effect != Effect::Gather && api->effect != Effect::Release)) return;
  const auto is_exit = [](const Frame* frame) { return frame->code->function->name == words::kExit; };
  if ((!api->keyword.empty() && !arguments.named(api->keyword).empty()) ||
      (api->effect == Effect::Release && std::ranges::any_of(vm_.stack, is_exit))) {
    vm_.learn_kind(receiver, Receiver::Tensor);
    heap_[receiver].traits.add(Trait::Parameter);
  }
}

Value MethodCalls::call_method(ObjectId receiver, Symbol name, const Arguments& arguments) {
  static_types_.settle(receiver);
  const Object& object = heap_[receiver];
  if (object.is_plain()) return object.literal == ir::Literal::None ? Value() : vm_.plain();
  if (object.kind == ObjectKind::Weak)
    return object.origin ? call_method(object.origin, name, arguments) : vm_.unknown();
  keepers_.note_method(receiver, name, arguments);
  if (object.has(Trait::FunctionClass) && name == names_.apply &&
      classes_.class_member(receiver, name).empty())
    return custom_functions_.apply_function(receiver, arguments);
  const Value defined = attributes_.defined_field(receiver, name);
  const bool is_guessed = defined.only() && heap_[defined.only()].has(Trait::Assumed);
  if (!defined.empty() && !is_guessed) return call_defined(receiver, name, defined, arguments);

  if (object.may_be_tensor()) recognize_sharded(receiver, name, arguments);
  const ObjectId self = object.kind == ObjectKind::Super ? object.origin : receiver;
  if (const Api* api = attributes_.method_model(self, name)) {
    // A project's `log` or `info` may keep what a library's would not.
    const bool is_harmless = api->effect == Effect::Plain || api->effect == Effect::Compute;
    if (is_harmless && !api->proves_receiver && gives_tracked(arguments))
      call_by_name(receiver, name, arguments, Need::Essential);
    return effects_.apply(
        {.api = *api, .arguments = arguments.behind(self), .is_method = true, .name = name});
  }
  if (heap_[self].kind == ObjectKind::Module && (name == names_.forward || name == words::kCall)) {
    if (self == receiver && name == names_.forward) return modules_.call_unseen_method(self, arguments);
    return name == words::kCall && self != receiver ? modules_.run_forward(self, arguments)
                                                    : modules_.opaque_output(self, arguments);
  }
  if (object.kind == ObjectKind::Super) return calls_.call_unknown({}, arguments);
  if (object.has(Trait::Foreign)) return calls_.call_foreign(name, receiver, arguments);
  if (const std::optional<Value> result = call_by_name(receiver, name, arguments, Need::Useful))
    return *result;
  if (object.kind == ObjectKind::Module)
    return calls_.call(static_types_.assume_field(receiver, name), arguments);
  return calls_.call_unknown(object.is_instance() ? Value() : receiver, arguments);
}

Value MethodCalls::call_defined(ObjectId receiver, Symbol name, const Value& defined,
                                const Arguments& arguments) {
  const Object& object = heap_[receiver];
  const bool may_be_of_subclass =
      object.is_instance() && object.type &&
      object.traits.has_any({Trait::Assumed, Trait::Borrowed, Trait::HasUnseenBase});
  const bool is_bound =
      may_be_of_subclass && defined.only() && heap_[defined.only()].kind == ObjectKind::Method;
  const Code* own = is_bound
                        ? calls_.code_behind(vm_.read(defined.only(), EdgeKind::Capture, {words::kFunction}))
                        : nullptr;
  const bool is_stub = own != nullptr && skipped_calls_.summary_of(*own).does_nothing();
  if (own == nullptr || (!is_stub && !gives_tracked(arguments))) return calls_.call(defined, arguments);

  const Targets& overrides = knowledge_.index.overrides(*heap_[object.type].code, name);
  const std::optional<Value> result =
      call_each(overrides, receiver, arguments, is_stub ? Need::Useful : Need::Essential);
  if (!is_stub) return calls_.call(defined, arguments);
  if (result) return *result;
  return overrides.are_too_many ? calls_.call_unknown({}, arguments) : calls_.call(defined, arguments);
}

std::optional<Value> MethodCalls::call_by_name(ObjectId receiver, Symbol name, const Arguments& arguments,
                                               Need least) {
  const Object& object = heap_[receiver];
  if (object.has(Trait::Foreign) || object.has(Trait::Computed) || name.text().ends_with("__"))
    return std::nullopt;
  if (object.is_instance() && object.type && object.has(Trait::HasUnseenBase))
    return call_each(knowledge_.index.overrides(*heap_[object.type].code, name), receiver, arguments, least);
  const bool is_vague = object.kind == ObjectKind::Unknown ||
                        (object.kind == ObjectKind::Module && !object.type && object.api == nullptr);
  // Elsewhere a search of the project costs more than it finds.
  if (!is_vague || (!gives_tracked(arguments) && !entries_.does(Action::Notable))) return std::nullopt;
  return call_each(knowledge_.index.methods_named(name), receiver, arguments, least);
}

std::optional<Value> MethodCalls::call_each(const Targets& targets, ObjectId receiver,
                                            const Arguments& arguments, Need least) {
  if (targets.are_too_many && least == Need::Useful && gives_tracked(arguments))
    vm_.record_cut(Limit::Methods);
  Object& object = heap_[receiver];
  std::optional<Value> result;
  for (const Code* method : targets.methods) {
    run_.dependencies.codes.push_back(method);
    if (!accepts(*method->function, arguments) || !skipped_calls_.is_needed(*method, arguments, least))
      continue;
    const ObjectId type = classes_.class_of(*method->parent);
    if (object.kind == ObjectKind::Module && !heap_[type].has(Trait::ModuleClass)) continue;
    const ScopedValue in_scope(
        vm_.scope,
        vm_.open_scope({.kind = ScopeKind::Arm, .is_guess = true, .is_by_name = !object.type}, true));
    const ScopedValue same_mode(vm_.gradients, vm_.gradients);
    // For the length of the call, the receiver is of that class.
    const ScopedValue of_class(object.type, type);
    const ScopedValue of_kind(object.kind,
                              object.is_instance() ? object.kind : kind_of_instances(heap_[type]));
    const Value own = calls_.call(
        classes_.bind(classes_.class_member(type, method->function->name), receiver, type), arguments);
    if (!result) result.emplace();
    result->add(own);
  }
  return result ? std::optional(vm_.prefer_detached(*result)) : result;
}

}  // namespace torchleak
