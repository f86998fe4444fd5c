#include "analysis/python/semantics/python/releases.h"

#include "analysis/python/index/resolver.h"
#include "analysis/python/semantics/python/dispatch.h"
#include "analysis/python/semantics/torch/tensors.h"
#include "analysis/python/summaries/local_patterns.h"

namespace torchleak {
namespace {

using ir::Op;

constexpr size_t kMaxMethods = 8;

bool is_on_receiver(const Code& method, const ir::Instruction& access) {
  return class_of_receiver(method, method.function->operands_of(access)[0].value) != nullptr;
}

std::vector<Symbol> fields_cleared_by(const Code& method) {
  std::vector<Symbol> fields;
  for (const ir::Instruction& it : method.function->instructions) {
    if (it.op == Op::StoreField && unbinds(*method.function, it) && is_on_receiver(method, it))
      fields.push_back(it.name);
  }
  return fields;
}

bool uses_any(const Code& method, const std::vector<Symbol>& fields) {
  return std::ranges::any_of(method.function->instructions, [&](const ir::Instruction& it) {
    return (it.op == Op::LoadField || (it.op == Op::StoreField && !unbinds(*method.function, it))) &&
           std::ranges::count(fields, it.name) > 0 && is_on_receiver(method, it);
  });
}

}  // namespace

void Releases::note_binding(const Value& before, const Value& fresh, ObjectId owner) {
  const bool is_cleared = fresh.empty() || fresh.only() == vm_.none();
  if (is_cleared ? !unbinds(*vm_.site.code->function, *vm_.site.instruction) : !fresh.only()) return;
  for (const ObjectId id : before) {
    const bool is_left_for_its_copy = !is_cleared && heap_[fresh.only()].origin == id &&
                                      heap_[fresh.only()].has(Trait::OnCpu) && !heap_[id].has(Trait::OnCpu);
    if (!heap_[id].is_plain() && (is_cleared || is_left_for_its_copy))
      vm_.record(EventKind::Unbound, id, owner);
  }
}

void Releases::note_store(const Value& owners, EdgeKind kind, Symbol name, const Value& fresh) {
  const bool may_release = fresh.empty() || fresh.only() == vm_.none() || heap_.any_has(fresh, Trait::OnCpu);
  if (!may_release) return;
  for (const ObjectId owner : owners)
    note_binding(vm_.read(owner, kind, {name}), fresh, heap_[owner].is_instance() ? owner : ObjectId());
}

void Releases::note_move(const LibraryCall& call, ObjectId subject) {
  const Api* move = call.is_method ? knowledge_.models.method(call.name, Receiver::Tensor) : nullptr;
  if (move == nullptr || !is_between(move->effect, Effect::Convert, Effect::ToAccelerator)) return;
  const Value target = call.arguments.at(1, names_.device);
  const bool is_to_host =
      move->effect == Effect::ToHost || tensors_.names_cpu(target) || vm_.text_of(target) == names_.no_device;
  const bool is_to_type = heap_.any_is(target, ObjectKind::External);
  if (move->effect == Effect::Convert && (target.empty() || is_to_type)) return;
  Object& moved = heap_[subject];
  const bool is_statement =
      vm_.site.instruction != nullptr && vm_.site.code->function->is_statement(*vm_.site.instruction);
  if (!is_to_host) moved.traits.add(Trait::Moved);
  if (is_statement && !moved.is_tensor_like()) moved.traits.add(Trait::MovedInPlace);
  if (is_to_host && (is_statement || !moved.is_tensor_like())) vm_.record(EventKind::MovedToHost, subject);
}

Value Releases::empty_cache() {
  vm_.record(EventKind::CacheEmptied, vm_.plain());
  return vm_.none();
}

void Releases::set_up_holders(const Code& method, ObjectId instance) {
  const std::vector<Symbol> fields = fields_cleared_by(method);
  if (fields.empty()) return;
  const Code& body = *method.parent;
  size_t called = 0;
  for (const ir::Instruction& definition : body.function->instructions) {
    if (definition.op != Op::Closure) continue;
    const Code& other = knowledge_.program.nested(body, definition.index);
    run_.dependencies.codes.push_back(&other);
    if (&other == &method || other.function->name == words::kInit || !uses_any(other, fields)) continue;
    const Summary& summary = knowledge_.summaries.of(other, Horizon::Function);
    const bool is_clean_up = summary.does(Action::Unbinds) && summary.does(Action::Reclaims) &&
                             std::ranges::find_first_of(fields, fields_cleared_by(other)) != fields.end();
    // What training leaves behind is not there yet for a method that is written to come before it.
    const bool comes_later = other.index > method.index && summary.does(Action::Backward);
    if ((summary.changed & sources::parameter(0)) == 0 || is_clean_up || comes_later ||
        ++called > kMaxMethods)
      continue;
    vm_.budget.begin(limits::kLeastAllowance);
    dispatch_.call_method(instance, other.function->name, Arguments::unseen());
  }
}

}  // namespace torchleak
