#include "analysis/python/semantics/python/records.h"

#include "analysis/python/semantics/python/calls.h"
#include "analysis/python/semantics/python/classes.h"
#include "analysis/python/semantics/python/containers.h"

namespace torchleak {

ObjectId Records::construct(const LibraryCall& call) {
  const ObjectId record = vm_.make(ObjectKind::Instance);
  size_t position = 0;
  for (const auto& [value, keyword] : call.arguments.list) {
    vm_.link_all(record, EdgeKind::Element, value, {.key = vm_.position(position++)});
    if (keyword.empty()) continue;
    vm_.link_all(record, EdgeKind::Element, value, {.key = vm_.constant(ir::Literal::Text, keyword)});
    vm_.link_all(record, EdgeKind::Field, value, {keyword});
  }
  return record;
}

// The subject names the fields: as a sequence, or as one text with blanks or commas between them.
ObjectId Records::make_class(const LibraryCall& call) {
  const ObjectId type = vm_.make(ObjectKind::Wrapper);
  heap_[type].api = &call.api;
  const Value names = call.subject();
  if (heap_.any(names, &Object::is_container)) {
    for (const Value& name : containers_.elements_of(names.first()))
      vm_.link_all(type, EdgeKind::Element, name);
  }
  const std::string_view text = vm_.text_of(names).text();
  for (size_t begin = 0; (begin = text.find_first_not_of(", ", begin)) != std::string_view::npos;) {
    const size_t end = text.find_first_of(", ", begin);
    vm_.link(type, EdgeKind::Element,
             vm_.constant(ir::Literal::Text, Symbol(text.substr(begin, end - begin))));
    begin = end;
  }
  return type;
}

ObjectId Records::instantiate(ObjectId record_class, const Arguments& arguments) {
  const std::vector<Value> names = containers_.elements_of(record_class);
  if (names.empty() || arguments.is_open) return calls_.call_unknown({}, arguments).first();
  const ObjectId tuple = containers_.tuple_of({});
  for (size_t position = 0; position < names.size(); ++position) {
    const Symbol name = vm_.text_of(names[position]);
    const Value given = arguments.at(position, name);
    const Value value = given.empty() ? vm_.plain() : given;
    containers_.append(tuple, value);
    if (!name.empty()) vm_.link_all(tuple, EdgeKind::Field, value, {name});
  }
  return tuple;
}

Value Records::default_field(const LibraryCall& call) {
  const ObjectId field = vm_.unknown();
  heap_[field].api = &call.api;
  vm_.link_all(field, EdgeKind::Capture, call.subject(), {words::kFunction});
  return field;
}

void Records::fill_defaults(ObjectId instance) {
  const ObjectId type = heap_[instance].type;
  const ir::Function& body = *heap_[type].code->function;
  for (const ir::Instruction& declared : body.instructions) {
    if (declared.op != ir::Op::StoreMember || declared.operand_count == 0) continue;
    const ir::Instruction* made = body.definition_of(body.operands_of(declared)[0].value);
    if (made == nullptr || (made->op != ir::Op::Call && made->op != ir::Op::CallMethod) ||
        heap_.target(instance, EdgeKind::Field, {declared.name}))
      continue;
    const ObjectId field = classes_.class_member(type, declared.name).only();
    if (!field || !heap_[field].does(Effect::DefaultField)) continue;
    const Value factory = vm_.read(field, EdgeKind::Capture, {words::kFunction});
    if (!factory.empty()) vm_.link_all(instance, EdgeKind::Field, calls_.call(factory, {}), {declared.name});
  }
}

}  // namespace torchleak
