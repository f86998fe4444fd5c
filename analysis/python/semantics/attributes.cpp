// Reading and writing attributes, and finding what a method call means.
#include "analysis/python/semantics/interpreter.h"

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
    default: return object.is_container() ? Receiver::Container : Receiver::Other;
  }
}

}  // namespace

const Api* Interpreter::method_model(ObjectId object, Symbol name) const {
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

const Api* Interpreter::attribute_model(ObjectId object, Symbol name) const {
  const Object& owner = heap_[object];
  return knowledge_.models.attribute(name,
                                     owner.has(Trait::Computed) ? Receiver::Tensor : receiver_of(owner));
}

void Interpreter::learn_kind(ObjectId object, Receiver receiver) {
  Object& learned = heap_[object];
  if (learned.kind != ObjectKind::Unknown) return;
  if (receiver == Receiver::Tensor) learned.kind = ObjectKind::Tensor;
  if (receiver == Receiver::Module && !learned.has(Trait::Computed)) learned.kind = ObjectKind::Module;
  if (receiver == Receiver::Optimizer) learned.kind = ObjectKind::Optimizer;
}

Value Interpreter::load_field(const Value& objects, Symbol name) {
  Value value;
  for (const ObjectId object : objects) value.add(load_field(object, name));
  return value;
}

// An attribute that the project's own code stores or defines.
Value Interpreter::defined_field(ObjectId object, Symbol name) {
  const Object& owner = heap_[object];
  switch (owner.kind) {
    case ObjectKind::Namespace: return module_member(object, name);
    case ObjectKind::External: return external(qualify(owner.name, name));
    case ObjectKind::Class: return bind(class_member(object, name), {}, object);
    case ObjectKind::Super: {
      const bool is_on_class = heap_[owner.origin].kind == ObjectKind::Class;
      const ObjectId own_type = is_on_class ? owner.origin : heap_[owner.origin].type;
      const ObjectId type = own_type ? own_type : owner.type;
      return bind(class_member(type, name, owner.type), is_on_class ? ObjectId() : owner.origin, type);
    }
    default: break;
  }
  const Value stored = read(object, EdgeKind::Field, {name});
  if (!stored.empty() || !owner.is_instance() || !owner.type) return stored;
  if (name == words::kClassOf) return owner.type;
  return bind(class_member(owner.type, name), object, owner.type);
}

Value Interpreter::load_field(ObjectId object, Symbol name) {
  const Object& owner = heap_[object];
  if (owner.is_plain()) return owner.literal == ir::Literal::None ? Value() : plain();
  if (owner.kind == ObjectKind::Weak) return owner.origin ? load_field(owner.origin, name) : unknown();
  const Value defined = defined_field(object, name);
  if (!defined.empty()) return defined;
  if (const Api* api = attribute_model(object, name)) {
    return call_library({.api = *api, .arguments = Arguments::of({object}), .is_method = true, .name = name});
  }
  const Api* api = owner.has(Trait::FunctionClass) || (owner.does(Effect::Property) && owner.is_callable())
                       ? knowledge_.models.method(name, Receiver::Other)
                       : method_model(object, name);
  // An attribute of an unknown object that is not called is more likely data than a method.
  if (api != nullptr && (owner.kind != ObjectKind::Unknown || api->proves_receiver) &&
      !(owner.is_instance() && api->receiver == Receiver::Other)) {
    const ObjectId method = bound_method({}, object);
    heap_[method].api = api;
    heap_[method].name = name;
    return method;
  }
  if (owner.has(Trait::HasIndices) && name == words::kIndices) return index_tensor(object, position(1));
  if (owner.has(Trait::MaybeTuple) || owner.has(Trait::HasIndices)) return index_tensor(object, position(0));
  return assume(object, EdgeKind::Field, {name});
}

void Interpreter::store_field(const Value& objects, Symbol name, const Value& value) {
  for (const ObjectId object : objects) {
    const Object& owner = heap_[object];
    if (owner.is_plain() || owner.kind == ObjectKind::External || owner.kind == ObjectKind::Weak) continue;
    if (owner.may_be_tensor() && store_tensor_field(object, name, value)) continue;
    if (store_through_setter(object, name, value)) continue;
    write(object, EdgeKind::Field, {name}, value);
    if (owner.kind == ObjectKind::Module) adopt_members(object, value);
  }
}

bool Interpreter::store_through_setter(ObjectId object, Symbol name, const Value& value) {
  const ObjectId type = heap_[object].is_instance() ? heap_[object].type : ObjectId();
  if (!type || value.empty()) return false;
  for (const ObjectId member : class_member(type, name)) {
    const Value setter = heap_[member].does(Effect::Property)
                             ? read(member, EdgeKind::Capture, {words::kSetterSlot})
                             : Value();
    if (setter.empty()) continue;
    call(setter, Arguments::of({object, value}));
    return true;
  }
  return false;
}

Value Interpreter::call_method(ObjectId receiver, Symbol name, const Arguments& arguments) {
  const Object& object = heap_[receiver];
  if (object.is_plain()) return object.literal == ir::Literal::None ? Value() : plain();
  if (object.kind == ObjectKind::Weak)
    return object.origin ? call_method(object.origin, name, arguments) : unknown();
  if (object.has(Trait::FunctionClass) && name == words::kApply && class_member(receiver, name).empty()) {
    return apply_function(receiver, arguments);
  }
  const Value defined = defined_field(receiver, name);
  const bool is_guessed = defined.only() && heap_[defined.only()].has(Trait::Assumed);
  if (!defined.empty() && !is_guessed) {
    const Value result = call(defined, arguments);
    if (!object.has(Trait::Assumed) && !object.has(Trait::Borrowed)) return result;
    // An unseen subclass may override it, and do anything with the arguments.
    run_.dependencies.methods.push_back(name);
    const bool is_stub = result.only() == none() || result.empty();
    return is_stub && knowledge_.names.is_overridden(name) ? call_unknown({}, arguments) : result;
  }
  const ObjectId self = object.kind == ObjectKind::Super ? object.origin : receiver;
  if (const Api* api = method_model(self, name)) {
    return call_library({.api = *api, .arguments = arguments.behind(self), .is_method = true, .name = name});
  }
  if (heap_[self].kind == ObjectKind::Module && (name == words::kForward || name == words::kCall)) {
    return name == words::kCall && self != receiver ? run_forward(self, arguments)
                                                    : opaque_output(self, arguments);
  }
  if (object.kind == ObjectKind::Super) return call_unknown({}, arguments);
  if (object.kind == ObjectKind::Unknown && !object.has(Trait::Computed) &&
      name.text().find('_', 1) != std::string_view::npos) {
    // A compound name that only one class of the project defines is taken to be that class's.
    run_.dependencies.methods.push_back(name);
    if (const Code* method = knowledge_.names.only_method(name);
        method != nullptr && !name.text().ends_with("__")) {
      run_.dependencies.files.push_back(method->file);
      const ObjectId type = class_of(*knowledge_.program.open(*method).parent);
      return call(bind(class_member(type, name), receiver, type), arguments);
    }
  }
  if (object.kind == ObjectKind::Module) return call(assume(receiver, EdgeKind::Field, {name}), arguments);
  return call_unknown(object.is_instance() ? Value() : receiver, arguments);
}

}  // namespace torchleak
