#include "analysis/python/semantics/python/static_types.h"

#include <bit>

#include "analysis/python/index/resolver.h"
#include "analysis/python/semantics/python/attributes.h"
#include "analysis/python/semantics/python/classes.h"
#include "analysis/python/semantics/python/namespaces.h"

namespace torchleak {

void StaticTypes::annotate(const ir::TypeName& annotation, const Value& value) {
  if (annotation.empty() || !heap_.any_is(value, ObjectKind::Unknown)) return;
  Value types = namespaces_.load_global(annotation.front());
  for (const Symbol part : std::span(annotation).subspan(1)) types = attributes_.load_field(types, part);
  if (!types.only()) return;
  const Object& type = heap_[types.only()];
  for (const ObjectId id : value) {
    if (heap_[id].kind != ObjectKind::Unknown) continue;
    if (type.kind == ObjectKind::Class) classes_.adopt_type(id, types.only());
    if (type.api == nullptr) continue;
    const Effect effect = type.api->effect;
    if (effect == Effect::TensorClass || effect == Effect::Parameter) vm_.learn_kind(id, Receiver::Tensor);
    if (effect == Effect::Parameter) heap_[id].traits.add(Trait::Parameter);
    if (effect == Effect::Optimizer) vm_.learn_kind(id, Receiver::Optimizer);
    if (is_between(effect, Effect::Module, Effect::ModuleList)) vm_.learn_kind(id, Receiver::Module);
  }
}

void StaticTypes::annotate(const ir::Instruction& store, const Value& value) {
  const ir::Function& function = *vm_.frame->code->function;
  if (function.annotations.empty()) return;
  if (const ir::TypeName* annotation = function.annotation_of(store)) annotate(*annotation, value);
}

bool StaticTypes::excludes_tensors(const Code& function, size_t position, Symbol keyword) const {
  const auto index =
      static_cast<size_t>(std::countr_zero(sources::taking(*function.function, position, keyword)));
  if (index >= std::min(function.function->parameters.size(), sources::kParameterCount - 1)) return false;
  const Type type =
      Resolver(knowledge_.index, function.file).declared(function, function.function->parameters[index].type);
  return type.kind == Type::Kind::Made && (type.api == nullptr || type.api->effect == Effect::Plain);
}

void StaticTypes::note_result(const Code& function, const Value& result) {
  for (const ObjectId id : result) {
    Object& object = heap_[id];
    if (object.kind == ObjectKind::Unknown && object.code == nullptr && !object.has(Trait::Computed))
      object.code = &function;
  }
}

ObjectId StaticTypes::assume_field(ObjectId owner, Symbol name) {
  const size_t known_objects = heap_.object_count();
  const ObjectId field = vm_.assume(owner, EdgeKind::Field, {name});
  const ObjectId type = heap_[owner].is_instance() ? heap_[owner].type : ObjectId();
  if (type && field.index() >= known_objects)
    give(field, knowledge_.index.field_type(*heap_[type].code, name));
  return field;
}

void StaticTypes::settle(ObjectId object) {
  Object& value = heap_[object];
  if (value.kind != ObjectKind::Unknown || value.code == nullptr) return;
  if (value.code->function->kind != ir::FunctionKind::ClassBody)
    give(object, knowledge_.index.result_type(*std::exchange(value.code, nullptr)));
  if (value.code != nullptr)
    classes_.adopt_type(object, classes_.class_of(*std::exchange(value.code, nullptr)));
}

void StaticTypes::give(ObjectId object, const Type& type) {
  Object& value = heap_[object];
  if (type.kind == Type::Kind::Instance) value.code = type.code;
  if (type.kind == Type::Kind::Container) {
    static constexpr std::array kKinds{ObjectKind::List, ObjectKind::Unknown, ObjectKind::Set,
                                       ObjectKind::Dict};
    value.kind = kKinds[static_cast<size_t>(type.shape)];
  }
  if (type.kind != Type::Kind::Made || type.code != nullptr) return;
  if (type.api == nullptr) value.traits.add(Trait::Foreign);
  const Effect effect = type.api != nullptr ? type.api->effect : Effect::Identity;
  if (is_between(effect, Effect::Module, Effect::ModuleList)) vm_.learn_kind(object, Receiver::Module);
  if (effect == Effect::StatelessModule) value.traits.add(Trait::Stateless);
  if (effect == Effect::Optimizer) vm_.learn_kind(object, Receiver::Optimizer);
  if (effect == Effect::Deque && type.has_options) value.traits.add(Trait::Bounded);
  if (effect == Effect::WeakContainer) value.api = type.api;
}

}  // namespace torchleak
