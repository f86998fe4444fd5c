#include "analysis/python/semantics/python/classes.h"

#include "analysis/python/semantics/python/calls.h"
#include "analysis/python/semantics/python/functions.h"
#include "analysis/python/semantics/python/namespaces.h"
#include "analysis/python/semantics/python/records.h"

namespace torchleak {

namespace {

constexpr size_t kMaxAncestors = 32;

// The bare base class goes by several paths, and frameworks name theirs after it.
bool is_layer(const Object& base, const LibraryNames& names) {
  const std::string_view bare = names.module_base.text();
  return base.does(Effect::Module) && !base.name.text().ends_with(bare.substr(bare.rfind('.') + 1));
}

void inherit(Object& type, const Object& base, const LibraryNames& names) {
  if (base.kind == ObjectKind::Class) {
    type.traits.add(base.traits);
    type.traits.remove(Trait::Tracked);
  } else if (base.api != nullptr && is_between(base.api->effect, Effect::Module, Effect::ModuleList)) {
    type.traits.add(Trait::ModuleClass);
    if (is_layer(base, names)) type.traits.add(Trait::LayerClass);
  } else if (base.does(Effect::Optimizer)) {
    type.traits.add(Trait::OptimizerClass);
  } else if (base.does(Effect::Dataset)) {
    type.traits.add(Trait::DatasetClass);
  } else if (base.does(Effect::FunctionClass)) {
    type.traits.add(Trait::FunctionClass);
  } else if (!base.does(Effect::Plain)) {
    type.traits.add(Trait::HasUnseenBase);
  }
}

}  // namespace

ObjectKind kind_of_instances(const Object& type) {
  if (type.has(Trait::ModuleClass)) return ObjectKind::Module;
  return type.has(Trait::OptimizerClass) ? ObjectKind::Optimizer : ObjectKind::Instance;
}

ObjectId Classes::make_class(const Code& body, Inputs bases) {
  run_.dependencies.codes.push_back(&knowledge_.program.open(body));
  const ObjectId id = vm_.make(ObjectKind::Class);
  Object& type = heap_[id];
  type.code = &body;
  type.name = qualify(body.package->name, body.function->qualified_name);
  functions_.capture_cells(id, body);
  std::vector<ObjectId> lineage{id};
  for (const Value& alternatives : bases) {
    for (const ObjectId base : alternatives) {
      inherit(type, heap_[base], names_);
      const auto known = run_.lineages.find(base);
      // Keeping each ancestor's last place puts it after all its heirs, as Python does.
      for (const ObjectId ancestor : known != run_.lineages.end() ? known->second : std::vector{base}) {
        std::erase(lineage, ancestor);
        if (lineage.size() < kMaxAncestors) lineage.push_back(ancestor);
      }
    }
  }
  if (type.has(Trait::HasUnseenBase) && !type.has(Trait::FunctionClass) &&
      body.bindings.contains(names_.forward) && !body.bindings.contains(names_.backward)) {
    type.traits.add(Trait::ModuleClass);
  }
  run_.lineages[id] = std::move(lineage);
  return by_body_[&body] = id;
}

ObjectId Classes::class_of(const Code& body) {
  if (const auto found = by_body_.find(&body); found != by_body_.end()) return found->second;
  const Code& outer = *knowledge_.program.open(body).parent;
  if (outer.parent == nullptr) {
    // Going through its name keeps one object for the class, whoever asks first.
    namespaces_.declared_member(namespaces_.namespace_of(*outer.package), body.function->name);
    if (by_body_.contains(&body)) return by_body_[&body];
  }
  if (body.definition == nullptr) return make_class(body, {});
  const ObjectId owner = outer.parent == nullptr ? namespaces_.namespace_of(*outer.package) : vm_.unknown();
  namespaces_.evaluate_definition(outer, owner, *body.definition);
  return by_body_.contains(&body) ? by_body_[&body] : make_class(body, {});
}

// With `after`, the search starts behind that class, as `super()` does.
Value Classes::class_member(ObjectId type, Symbol name, ObjectId after) {
  if (!type) return {};
  const std::vector<ObjectId>& lineage = run_.lineages[type];
  const auto skipped = std::ranges::find(lineage, after);
  for (auto next = skipped == lineage.end() ? lineage.begin() : skipped + 1; next != lineage.end(); ++next) {
    if (heap_[*next].kind != ObjectKind::Class || *next == after) continue;
    const Value member = namespaces_.declared_member(*next, name);
    if (!member.empty()) return member;
  }
  return {};
}

// What class members become when they are read through `instance`, or through the class if there is none.
Value Classes::bind(const Value& members, ObjectId instance, ObjectId type) {
  Value bound;
  for (const ObjectId id : members) {
    const Object& member = heap_[id];
    const auto inner = [&] { return vm_.read(id, EdgeKind::Capture, {words::kFunction}); };
    const bool is_wrapper = member.kind == ObjectKind::Wrapper;
    if (is_wrapper && member.does(Effect::StaticMethod)) {
      bound.add(inner());
    } else if (is_wrapper && member.does(Effect::ClassMethod)) {
      bound.add(bound_method(inner(), type));
    } else if (is_wrapper && instance &&
               (member.does(Effect::Property) || member.does(Effect::CachedProperty))) {
      bound.add(calls_.call(inner(), Arguments::of({instance})));
    } else if (instance &&
               (member.kind == ObjectKind::Function || (is_wrapper && !member.does(Effect::Partial)))) {
      bound.add(bound_method(id, instance));
    } else {
      bound.add(id);
    }
  }
  return bound;
}

ObjectId Classes::bound_method(const Value& function, const Value& receiver) {
  const ObjectId method = vm_.make(ObjectKind::Method);
  vm_.link_all(method, EdgeKind::Capture, function, {words::kFunction});
  vm_.link_all(method, EdgeKind::Capture, receiver, {words::kSelf});
  return method;
}

ObjectId Classes::new_instance(ObjectId type) {
  const ObjectId instance = vm_.make(kind_of_instances(heap_[type]));
  heap_[instance].type = type;
  return instance;
}

ObjectId Classes::instantiate(ObjectId type, const Arguments& arguments) {
  const ObjectId instance = new_instance(type);
  const Value constructor = class_member(type, words::kInit);
  if (!constructor.empty()) {
    calls_.call(constructor, arguments.behind(instance));
  } else {
    fill_declared_fields(instance, arguments);
    records_.fill_defaults(instance);
    call_special(instance, words::kPostInit, {});
  }
  return instance;
}

// A class that takes arguments without an `__init__` is a dataclass, a named tuple or the like.
void Classes::fill_declared_fields(ObjectId instance, const Arguments& arguments) {
  size_t index = 0;
  for (const ir::Instruction& declared : heap_[heap_[instance].type].code->function->instructions) {
    if (declared.op != ir::Op::StoreMember || index >= arguments.positional_count()) continue;
    vm_.link_all(instance, EdgeKind::Field, arguments.at(index), {declared.name});
    vm_.link_all(instance, EdgeKind::Element, arguments.at(index), {.key = vm_.position(index)});
    ++index;
  }
  for (const Argument& argument : arguments.list) {
    if (!argument.keyword.empty())
      vm_.link_all(instance, EdgeKind::Field, argument.value, {argument.keyword});
  }
}

void Classes::adopt_type(ObjectId object, ObjectId type) {
  Object& adopted = heap_[object];
  const bool is_vague = adopted.kind == ObjectKind::Unknown ||
                        (adopted.kind == ObjectKind::Module && !adopted.type && adopted.api == nullptr);
  if (!is_vague || adopted.has(Trait::Computed)) return;
  if (adopted.kind == ObjectKind::Unknown) adopted.kind = kind_of_instances(heap_[type]);
  adopted.type = type;
  adopted.code = nullptr;
  if (adopted.is_tracked()) heap_.track(object);
  adopted.traits.add(Trait::HasUnseenBase);
}

ObjectId Classes::make_super(const Arguments& arguments) {
  const Code* code = vm_.frame != nullptr ? vm_.frame->code : nullptr;
  const ObjectId instance = arguments.list.size() == 2 ? arguments.at(1).first()
                            : code != nullptr          ? vm_.frame->first_argument
                                                       : ObjectId();
  if (!instance || code == nullptr || !code->is_method()) return vm_.unknown();
  const ObjectId proxy = vm_.make(ObjectKind::Super, {}, instance);
  heap_[proxy].type = class_of(*code->parent);
  return proxy;
}

std::optional<Value> Classes::call_special(ObjectId instance, Symbol name, const Arguments& arguments) {
  if (!heap_[instance].is_instance()) return std::nullopt;
  const Value method = class_member(heap_[instance].type, name);
  if (method.empty()) return std::nullopt;
  return calls_.call(method, arguments.behind(instance));
}

}  // namespace torchleak
