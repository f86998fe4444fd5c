#include "analysis/python/semantics/python/conditions.h"

#include "analysis/python/semantics/python/containers.h"
#include "analysis/python/semantics/python/iteration.h"

namespace torchleak {

namespace {

using Verdict = std::optional<bool>;

// The verdict that all alternatives agree on.
template <typename Judge>
Verdict unanimous(const Value& value, Judge judge) {
  if (value.empty() || !value.is_complete()) return std::nullopt;
  const Verdict first = judge(value.first());
  return std::ranges::all_of(value, [&](ObjectId id) { return judge(id) == first; }) ? first : std::nullopt;
}

Verdict negated(Verdict verdict) { return verdict ? Verdict(!*verdict) : verdict; }

// The test is all of an `if` with no `else`, whose body neither leaves nor sets a flag. Whatever that body
// does to a container, the run sees.
bool only_guards_a_look(const Site& test) {
  const ir::Function& function = *test.code->function;
  const auto index = static_cast<uint32_t>(test.instruction - function.instructions.data());
  const ir::Block& block = *std::ranges::upper_bound(function.blocks, index, {}, &ir::Block::end_instruction);
  if (index + 2 != block.end_instruction || test.instruction[1].op != ir::Op::Branch) return false;
  const ir::Region& arm = function.regions[function.blocks[block.next.index()].region.index()];
  if (arm.kind != ir::RegionKind::Arm || arm.first_block != block.next || !arm.partner) return false;
  const ir::Region& other = function.regions[arm.partner.index()];
  const ir::Block& otherwise = function.blocks[other.first_block.index()];
  if (other.first_block < arm.first_block || otherwise.first_instruction != otherwise.end_instruction)
    return false;
  for (size_t next = arm.first_block.index(); next < arm.end_block.index(); ++next) {
    const ir::Block& inner = function.blocks[next];
    if (!inner.next ||
        (inner.next != otherwise.next && (inner.next < arm.first_block || inner.next >= arm.end_block)))
      return false;
    const auto is_flag = [](const ir::Instruction& it) {
      return it.op == ir::Op::Constant &&
             (it.as<ir::Literal>() == ir::Literal::True || it.as<ir::Literal>() == ir::Literal::False);
    };
    if (std::any_of(function.instructions.begin() + inner.first_instruction,
                    function.instructions.begin() + inner.end_instruction, is_flag))
      return false;
  }
  return true;
}

// The test decides when training is over, so the length is that of the whole job.
bool ends_a_training_loop(const Site& test, const Models& models) {
  const ir::Function& function = *test.code->function;
  const ir::Statement* branch = function.statement_at(test.instruction->range);
  if (branch == nullptr || branch->header == branch->range) return false;
  const std::string_view last = last_statement_of(*test.code, *branch);
  if (last != "break" && last != "return" && !last.starts_with("return ")) return false;
  const ir::Statement* loop = nullptr;
  for (const ir::Region& region : function.regions) {
    const ir::Statement* around =
        region.kind == ir::RegionKind::Loop ? function.statement_at(region.range) : nullptr;
    if (around != nullptr && around->range.contains(branch->range)) loop = around;
  }
  return loop != nullptr && std::ranges::any_of(function.instructions, [&](const ir::Instruction& it) {
           const Api* api = it.op == ir::Op::CallMethod && loop->range.contains(it.range)
                                ? models.method(it.name, std::nullopt)
                                : nullptr;
           return api != nullptr && api->effect == Effect::Backward;
         });
}

// The run stored it in a field that held `None`, which is how code makes a thing on first use.
bool replaced_a_placeholder(const Heap& heap, ObjectId value, ObjectId none) {
  if (!value || heap[value].has(Trait::Borrowed)) return false;
  for (const EdgeId id : heap.into(value)) {
    const Edge& store = heap[id];
    if (store.kind != EdgeKind::Field || store.is_assumed) continue;
    for (const EdgeId other : heap.near(store.from, store.kind, store.slot)) {
      const Edge& earlier = heap[other];
      if (other < id && earlier.from == store.from && earlier.slot == store.slot && earlier.to == none &&
          earlier.last_drop)
        return true;
    }
  }
  return false;
}

std::optional<ObjectKind> kind_made_by(Effect effect) {
  switch (effect) {
    case Effect::List: return ObjectKind::List;
    case Effect::Tuple: return ObjectKind::Tuple;
    case Effect::Set: return ObjectKind::Set;
    case Effect::Dict: return ObjectKind::Dict;
    case Effect::TensorClass: return ObjectKind::Tensor;
    default: return std::nullopt;
  }
}

}  // namespace

Verdict Conditions::truth(const Value& value) const {
  return unanimous(value, [&](ObjectId id) -> Verdict {
    const Object& object = heap_[id];
    if (object.is_callable() || object.kind == ObjectKind::Handle) return true;
    if (object.kind != ObjectKind::Constant) return std::nullopt;
    if (object.literal == ir::Literal::Integer) return object.name != words::kZero;
    return object.literal == ir::Literal::True || !object.name.empty();
  });
}

Verdict Conditions::equals(const Value& left, const Value& right, bool is_identity) const {
  const ObjectId fixed = right.only();
  if (!fixed || heap_[fixed].kind != ObjectKind::Constant) return std::nullopt;
  const ir::Literal literal = heap_[fixed].literal;
  return unanimous(left, [&](ObjectId id) -> Verdict {
    const Object& object = heap_[id];
    if (id == fixed) return true;
    if (object.kind == ObjectKind::Constant) {
      const bool may_be_equal_numbers = !is_identity && object.literal != literal &&
                                        object.literal != ir::Literal::None && literal != ir::Literal::None;
      return may_be_equal_numbers ? Verdict() : false;
    }
    // `if step == 0:` holds on one pass at most.
    if (object.has(Trait::Counter) && (object.turn == 1 || object.origin == fixed)) return false;
    const bool is_something =
        object.is_tensor_like() ||
        (object.kind != ObjectKind::Unknown && object.kind != ObjectKind::External && !object.is_plain());
    return literal == ir::Literal::None && is_something && !object.has(Trait::Assumed) ? Verdict(false)
                                                                                       : Verdict();
  });
}

Value Conditions::negate(const Value& value) {
  const std::optional<bool> outcome = truth(value);
  return outcome ? vm_.boolean(!*outcome) : vm_.plain();
}

// A buffer that an earlier pass made to fit is believed to fit again.
bool Conditions::is_shape_of_buffer(const Value& value) const {
  const ObjectId measured =
      value.only() && heap_[value.only()].is_plain() ? heap_[value.only()].origin : ObjectId();
  if (!measured || vm_.loops.empty() || !vm_.loops.back().is_second_pass) return false;
  const Object& buffer = heap_[measured];
  const ScopeId pass = timeline_.pass_of(buffer.born.scope, vm_.loops.back().scope);
  return buffer.kind == ObjectKind::Tensor && !buffer.traits.has_any({Trait::Computed, Trait::Small}) &&
         pass && !timeline_[pass].is_second_pass;
}

Value Conditions::compare(ir::Comparison comparison, Inputs inputs) {
  using enum ir::Comparison;
  for (const Value& input : inputs) {
    const bool asks_for_enough = &input == inputs.data() && inputs.size() == 2 && comparison == Greater;
    for (const ObjectId id : input) {
      if (heap_[id].has(Trait::Length) && heap_[id].origin && !heap_[heap_[id].origin].is_tensor_like() &&
          !(asks_for_enough &&
            (only_guards_a_look(vm_.site) || ends_a_training_loop(vm_.site, knowledge_.models))))
        heap_[heap_[id].origin].traits.add({Trait::Managed, Trait::Bounded});
    }
  }
  if (inputs.size() != 2) return vm_.plain();
  const Value& left = inputs[0];
  const Value& right = inputs[1];
  Verdict verdict;
  if (comparison == In || comparison == NotIn) {
    const auto is_in = [&](ObjectId container) {
      return !vm_.read(container, EdgeKind::Element, {.key = left.only()}).empty();
    };
    const auto was_added = [&](ObjectId container) {
      return std::ranges::any_of(containers_.element_edges(container),
                                 [&](EdgeId id) { return heap_[id].to == left.only(); });
    };
    // A list that is searched by equality holds no tensors, and is kept free of repeats.
    for (const ObjectId id : right) {
      if (heap_[id].kind == ObjectKind::List) heap_[id].traits.add(Trait::Managed);
    }
    // A container may have been filled elsewhere, so absence is never certain.
    const ObjectId container = right.only();
    if (left.only() && container && (is_in(container) || was_added(container))) verdict = true;
  } else if (comparison == Less) {
    // `if step < 3:` stops holding.
    const bool is_late =
        left.only() && heap_[left.only()].has(Trait::Counter) && heap_[left.only()].turn == 1;
    if (is_late && heap_.any_is(right, ObjectKind::Constant)) verdict = false;
  } else if (comparison != Greater) {
    const bool is_identity = comparison == Is || comparison == IsNot;
    verdict = equals(left, right, is_identity);
    if (comparison == NotEqual && (is_shape_of_buffer(left) || is_shape_of_buffer(right))) verdict = true;
    if (right.only() == vm_.none()) {
      if (!verdict && replaced_a_placeholder(heap_, left.only(), vm_.none())) verdict = false;
      const Value other = left.where([&](ObjectId id) { return id != vm_.none(); });
      const bool is_positive = comparison == Is || comparison == Equal;
      vm_.refine(0, is_positive ? right : other, is_positive ? other : right);
    }
  }
  return vm_.boolean(comparison == IsNot || comparison == NotEqual || comparison == NotIn ? negated(verdict)
                                                                                          : verdict);
}

Verdict Conditions::is_instance_of(ObjectId object, ObjectId type) {
  const Object& value = heap_[object];
  const Object& wanted = heap_[type];
  if (wanted.kind == ObjectKind::Tuple) {
    Verdict verdict = false;
    for (const Value& option : containers_.elements_of(type)) {
      const Verdict one = unanimous(option, [&](ObjectId id) { return is_instance_of(object, id); });
      if (one == true) return true;
      if (!one) verdict.reset();
    }
    return verdict;
  }
  if (value.kind == ObjectKind::Unknown || value.has(Trait::MaybeTuple)) return std::nullopt;
  if (wanted.kind == ObjectKind::Class) {
    if (!value.type) return value.is_instance() ? Verdict() : false;
    const std::vector<ObjectId>& lineage = run_.lineages[value.type];
    return std::ranges::find(lineage, type) != lineage.end() ? Verdict(true) : Verdict();
  }
  if (wanted.api == nullptr || value.is_instance())
    return wanted.does(Effect::TensorClass) ? Verdict(false) : Verdict();
  if (const std::optional<ObjectKind> kind = kind_made_by(wanted.api->effect)) return value.kind == *kind;
  const bool is_model_part =
      is_between(wanted.api->effect, Effect::Module, Effect::ModuleList) || wanted.does(Effect::Optimizer);
  if (is_model_part && (value.is_callable() || value.is_container() || value.kind == ObjectKind::Tensor))
    return false;
  const bool is_number_or_text = wanted.does(Effect::Plain) && wanted.name.text().starts_with("builtins.");
  if (value.literal == ir::Literal::Text && wanted.api->traits.has(ApiTrait::Text)) return true;
  return is_number_or_text && !value.is_plain() ? Verdict(false) : Verdict();
}

Value Conditions::test_type(const Value& subject, const Value& types, bool is_tensor_test) {
  const auto judge = [&](ObjectId id) -> Verdict {
    if (!is_tensor_test) return unanimous(types, [&](ObjectId type) { return is_instance_of(id, type); });
    const Object& object = heap_[id];
    if (object.kind == ObjectKind::Unknown || object.has(Trait::MaybeTuple)) return std::nullopt;
    return object.kind == ObjectKind::Tensor;
  };
  Value if_true = subject.where([&](ObjectId id) { return judge(id) != false; });
  Value if_false = subject.where([&](ObjectId id) { return judge(id) != true; });
  // An unknown value may prove to be a tensor later. The arm that excludes tensors must not see it then.
  const auto without_tensors = [&](const Value& value) {
    Value rest = value.where([&](ObjectId id) { return !heap_[id].may_be_tensor(); });
    if (rest.size() == value.size()) return rest;
    const ObjectId stand_in = vm_.make(ObjectKind::Unknown, {Trait::Assumed});
    const Value unknowns = value.where([&](ObjectId id) { return heap_[id].kind == ObjectKind::Unknown; });
    vm_.link_all(stand_in, EdgeKind::Copies, unknowns, {words::kSelf});
    rest.add(stand_in);
    return rest;
  };
  const auto names_tensor = [&](const Value& value) {
    return heap_.any(value, [](const Object& type) { return type.does(Effect::TensorClass); });
  };
  const auto mark_unknowns = [&](Trait trait) {
    for (const ObjectId id : subject) {
      if (heap_[id].kind == ObjectKind::Unknown) heap_[id].traits.add(trait);
    }
  };
  if (heap_.any(types, [](const Object& type) { return type.does(Effect::Module); }))
    mark_unknowns(Trait::MaybeModule);
  if (heap_.any_is(types, ObjectKind::Class)) mark_unknowns(Trait::MaybeRecord);
  const bool is_tuple = heap_.any_is(types, ObjectKind::Tuple);
  if (is_tensor_test || names_tensor(types) || (is_tuple && names_tensor(iteration_.element(types, 0)))) {
    mark_unknowns(Trait::Tested);
    if_false = without_tensors(if_false);
  } else if (heap_.any(types, [](const Object& type) { return type.does(Effect::Plain); })) {
    if_true = without_tensors(if_true);
  }
  vm_.refine(vm_.site.instruction != nullptr && vm_.site.instruction->op != ir::Op::Compare ? 1 : 0, if_true,
             if_false);
  return vm_.boolean(unanimous(subject, judge));
}

}  // namespace torchleak
