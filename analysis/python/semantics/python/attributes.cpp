#include "analysis/python/semantics/python/attributes.h"

#include "analysis/python/semantics/effects.h"
#include "analysis/python/semantics/python/calls.h"
#include "analysis/python/semantics/python/classes.h"
#include "analysis/python/semantics/python/namespaces.h"
#include "analysis/python/semantics/python/static_types.h"
#include "analysis/python/semantics/torch/modules.h"
#include "analysis/python/semantics/torch/tensors.h"

namespace torchleak {

namespace {

// Nothing where the kind does not tell.
std::optional<Receiver> receiver_of(const Object& object) {
  switch (object.kind) {
    case ObjectKind::Unknown: return std::nullopt;
    case ObjectKind::Tensor: return Receiver::Tensor;
    case ObjectKind::Module: return Receiver::Module;
    case ObjectKind::Optimizer: return Receiver::Optimizer;
    case ObjectKind::Handle: return Receiver::Handle;
    case ObjectKind::Context: return Receiver::Context;
    case ObjectKind::Node: return Receiver::Node;
    case ObjectKind::Instance:
      return object.api != nullptr && object.api->receiver == Receiver::Distribution ? Receiver::Distribution
                                                                                     : Receiver::Other;
    default: return object.is_container() ? Receiver::Container : Receiver::Other;
  }
}

}  // namespace

const Api* Attributes::method_model(ObjectId object, Symbol name) const {
  const Models& models = knowledge_.models;
  const Object& receiver = heap_[object];
  const Api* api = receiver.has(Trait::Computed) ? models.method(name, Receiver::Tensor) : nullptr;
  if (api == nullptr) api = models.method(name, receiver_of(receiver));
  const bool may_be_container = receiver.does(Effect::ModuleList) || receiver.has(Trait::MaybeTuple) ||
                                (receiver.type && heap_[receiver.type].has(Trait::HasUnseenBase) &&
                                 receiver.kind == ObjectKind::Instance);
  if (api == nullptr && may_be_container) api = models.method(name, Receiver::Container);
  if (api == nullptr && receiver.is_instance()) api = models.method(name, Receiver::Other);
  return api;
}

const Api* Attributes::attribute_model(ObjectId object, Symbol name) const {
  const Object& owner = heap_[object];
  return knowledge_.models.attribute(name,
                                     owner.has(Trait::Computed) ? Receiver::Tensor : receiver_of(owner));
}

Value Attributes::load_field(const Value& objects, Symbol name) {
  Value value;
  for (const ObjectId object : objects) value.add(load_field(object, name));
  return value;
}

// An attribute that the project's own code stores or defines.
Value Attributes::defined_field(ObjectId object, Symbol name) {
  const Object& owner = heap_[object];
  switch (owner.kind) {
    case ObjectKind::Namespace: return namespaces_.module_member(object, name);
    case ObjectKind::External: return namespaces_.external(qualify(owner.name, name));
    case ObjectKind::Class: return classes_.bind(classes_.class_member(object, name), {}, object);
    case ObjectKind::Super: {
      const bool is_on_class = heap_[owner.origin].kind == ObjectKind::Class;
      const ObjectId own_type = is_on_class ? owner.origin : heap_[owner.origin].type;
      const ObjectId type = own_type ? own_type : owner.type;
      return classes_.bind(classes_.class_member(type, name, owner.type),
                           is_on_class ? ObjectId() : owner.origin, type);
    }
    default: break;
  }
  const Value stored = vm_.read(object, EdgeKind::Field, {name});
  if (!stored.empty() || !owner.is_instance() || !owner.type) return stored;
  if (name == words::kClassOf) return owner.type;
  return classes_.bind(classes_.class_member(owner.type, name), object, owner.type);
}

Value Attributes::load_field(ObjectId object, Symbol name) {
  static_types_.settle(object);
  const Object& owner = heap_[object];
  // The function of a bound method holds no instance.
  if (name == words::kUnbound &&
      (owner.kind == ObjectKind::Method || modules_.owner_if_forward(object) != object)) {
    const Value function = vm_.read(object, EdgeKind::Capture, {words::kFunction});
    return function.empty() ? vm_.make(ObjectKind::Method) : function;
  }
  // A unique id has several forms.
  if (owner.has(Trait::Unique)) return vm_.text_from(std::array{Value(object)});
  if (owner.is_plain()) return owner.literal == ir::Literal::None ? Value() : vm_.plain();
  if (owner.kind == ObjectKind::Weak) return owner.origin ? load_field(owner.origin, name) : vm_.unknown();
  const Value defined = defined_field(object, name);
  if (!defined.empty()) return defined;
  if (name == names_.training && heap_.origin_with(object, Trait::InEval))
    return vm_.constant(ir::Literal::False);
  if (const Api* api = attribute_model(object, name)) {
    return effects_.apply({.api = *api,
                           .arguments = Arguments::of({object}),
                           .is_method = true,
                           .is_attribute = true,
                           .name = name});
  }
  const Api* api = owner.has(Trait::FunctionClass) || (owner.does(Effect::Property) && owner.is_callable())
                       ? knowledge_.models.method(name, Receiver::Other)
                       : method_model(object, name);
  // An attribute of an unknown object that is not called is more likely data than a method.
  if (api != nullptr && (owner.kind != ObjectKind::Unknown || api->proves_receiver) &&
      !(owner.is_instance() && api->receiver == Receiver::Other)) {
    const ObjectId method = classes_.bound_method({}, object);
    heap_[method].api = api;
    heap_[method].name = name;
    return method;
  }
  if (owner.has(Trait::HasIndices) && name == names_.indices)
    return tensors_.index_tensor(object, vm_.position(1));
  if (owner.has(Trait::MaybeTuple) || owner.has(Trait::HasIndices))
    return tensors_.index_tensor(object, vm_.position(0));
  return static_types_.assume_field(object, name);
}

void Attributes::store_field(const Value& objects, Symbol name, const Value& value) {
  for (const ObjectId object : objects) {
    const Object& owner = heap_[object];
    if (owner.is_plain() || owner.kind == ObjectKind::External || owner.kind == ObjectKind::Weak) continue;
    if (owner.may_be_tensor() && tensors_.store_tensor_field(object, name, value)) continue;
    if (store_through_setter(object, name, value)) continue;
    vm_.write(object, EdgeKind::Field, {name}, value);
    if (owner.kind == ObjectKind::Module) modules_.adopt_members(object, value);
  }
}

bool Attributes::store_through_setter(ObjectId object, Symbol name, const Value& value) {
  const ObjectId type = heap_[object].is_instance() ? heap_[object].type : ObjectId();
  if (!type || value.empty()) return false;
  for (const ObjectId member : classes_.class_member(type, name)) {
    const Value setter = heap_[member].does(Effect::Property)
                             ? vm_.read(member, EdgeKind::Capture, {words::kSetterSlot})
                             : Value();
    if (setter.empty()) continue;
    calls_.call(setter, Arguments::of({object, value}));
    return true;
  }
  return false;
}

}  // namespace torchleak
