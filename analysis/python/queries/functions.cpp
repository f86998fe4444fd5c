#include "analysis/python/queries/functions.h"

#include "analysis/python/queries/accesses.h"
#include "analysis/python/queries/queries.h"
#include "analysis/python/words.h"

namespace torchleak {
namespace {

// Where a test has shown that an unknown value is no tensor, another object takes its place.
bool stands_for(const Heap& heap, ObjectId object, ObjectId original) {
  for (const EdgeId id : heap.out_of(object)) {
    if (heap[id].kind == EdgeKind::Copies && heap[id].slot.name == words::kSelf && heap[id].to == original)
      return true;
  }
  return object == original;
}

// It deletes an attribute of that name, or sets it to `None`, on whatever object.
bool clears(const ir::Function& function, Symbol name) {
  return std::ranges::any_of(function.instructions, [&](const ir::Instruction& store) {
    if (store.op != ir::Op::StoreField || store.name != name) return false;
    if (store.operand_count == 1) return true;
    const ir::Instruction* value = function.definition_of(function.operands_of(store)[1].value);
    return value != nullptr && value->op == ir::Op::Constant && value->as<ir::Literal>() == ir::Literal::None;
  });
}

bool has_heir(const Code& body) {
  const ir::Function& outer = *body.parent->function;
  return std::ranges::any_of(outer.instructions, [&](const ir::Instruction& it) {
    return it.op == ir::Op::Class && std::ranges::any_of(outer.operands_of(it), [&](const ir::Operand& base) {
             return body.unit->source.slice(base.range) == body.function->name.text();
           });
  });
}

// No other code gets the method's context, and so can look at its attributes.
bool keeps_context_to_itself(const ir::Function& method) {
  const ir::Register context =
      method.parameters.empty() ? ir::Register() : method.parameters.front().binding.result;
  return context && std::ranges::all_of(method.instructions, [&](const ir::Instruction& it) {
           const auto operands = method.operands_of(it);
           const bool is_member =
               it.op == ir::Op::LoadField || it.op == ir::Op::StoreField || it.op == ir::Op::CallMethod;
           return std::ranges::count(operands.subspan(is_member ? 1 : 0), context, &ir::Operand::value) == 0;
         });
}

// `place` runs exactly once if its function runs to the end, or at most once with `may_be_skipped`.
bool runs_once(const ir::Function& function, Range place, bool may_be_skipped) {
  return std::ranges::none_of(function.blocks, [&](const ir::Block& block) {
    const auto code = std::span(function.instructions)
                          .subspan(block.first_instruction, block.end_instruction - block.first_instruction);
    if (std::ranges::count(code, place, &ir::Instruction::range) == 0) return false;
    for (ir::RegionId id = block.region; id.index() != 0; id = function.regions[id.index()].parent) {
      if (!may_be_skipped || function.regions[id.index()].kind == ir::RegionKind::Loop) return true;
    }
    return false;
  });
}

}  // namespace

bool FunctionQueries::is_output(const AutogradCall& call, ObjectId object) {
  return std::ranges::count(call.outputs, object) > 0;
}

std::vector<KeptOutput> FunctionQueries::outputs_kept_by(const AutogradCall& call) const {
  std::vector<KeptOutput> kept;
  // The kept outputs that exist at the same time.
  std::vector<ObjectId> distinct;
  for (const Store& store : queries_.stores.attributes_of(call.context)) {
    if (store.is_assumed || heap_[store.value].is_callable() || heap_[store.value].is_instance()) continue;
    if (store.dropped != nullptr && !timeline_.is_inside(store.dropped->scope, call.backward)) continue;
    for (const ObjectId id : call.outputs) {
      std::optional<Path> path = queries_.retention.path_between(store.value, id);
      if (!path) continue;
      const Object& output = heap_[id];
      kept.push_back({.store = store,
                      .path = std::move(*path),
                      .may_lack_graph = output.has(Trait::Auxiliary) ||
                                        (call.returns_several && !output.is_tensor_like())});
      const auto is_stored_instead = [&](ObjectId other) {
        return std::ranges::any_of(kept, [&](const KeptOutput& it) {
          return it.store.value == other && it.store.moment.time == store.moment.time;
        });
      };
      const auto is_alternative = [&](ObjectId other) {
        return other == id || is_stored_instead(other) ||
               timeline_.are_exclusive(heap_[other].born.scope, output.born.scope);
      };
      if (call.returns_several && std::ranges::none_of(distinct, is_alternative)) distinct.push_back(id);
    }
  }
  for (KeptOutput& output : kept) output.is_one_of_several = distinct.size() > 1;
  return kept;
}

std::vector<KeptOwner> FunctionQueries::owners_kept_by(const AutogradCall& call) const {
  const auto leads_back = [&](ObjectId id) {
    return heap_[id].may_be_tensor() && queries_.graphs.reaches(id, call.context);
  };
  std::vector<KeptOwner> kept;
  for (const Store& store : queries_.stores.attributes_of(call.context)) {
    if (store.is_assumed || store.dropped != nullptr || !heap_[store.value].is_instance()) continue;
    if (std::optional<Path> path = queries_.retention.find_path(store.value, leads_back))
      kept.push_back({.store = store, .path = std::move(*path)});
  }
  return kept;
}

std::vector<Refill> FunctionQueries::refills_of(const AutogradCall& call, const ObjectTest& matters) const {
  const ObjectId saved = heap_.target(call.context, EdgeKind::Base, {words::kSaved});
  if (!saved || !call.backward) return {};
  std::vector<Store> stores;
  for (const EdgeId element : heap_.out_of(saved)) {
    const ObjectId tensor = heap_[element].to;
    if (!heap_[tensor].may_be_tensor() || !matters(tensor)) continue;
    for (const EdgeId id : heap_.into(tensor)) {
      const Edge& edge = heap_[id];
      if (edge.kind == EdgeKind::Field && !edge.is_assumed && !edge.last_drop && edge.from != call.context &&
          timeline_.is_inside(edge.added.scope, call.backward))
        stores.push_back(queries_.stores.at(id));
    }
  }
  // A later loop may empty the same objects, although the run cannot tell that they are the same.
  std::erase_if(stores,
                [](const Store& store) { return clears(*store.moment.site.code->function, store.name); });
  if (stores.empty()) return {};

  const auto is_no_module = [&](ObjectId id) { return !queries_.values.is_module(id); };
  const auto store_into = [&](ObjectId id) {
    return std::ranges::find_if(stores,
                                [&](const Store& store) { return stands_for(heap_, store.holder, id); });
  };
  const auto is_refilled = [&](ObjectId id) { return is_no_module(id) && store_into(id) != stores.end(); };
  std::vector<Refill> refills;
  for (const Store& attribute : queries_.stores.attributes_of(call.context)) {
    // What the caller passed in outlives the context anyway.
    if (attribute.is_assumed || attribute.dropped != nullptr || call.is_input(heap_[attribute.value]))
      continue;
    if (std::optional<Path> path = queries_.retention.find_path(attribute.value, is_refilled, is_no_module))
      refills.push_back({.attribute = attribute, .path = *path, .store = *store_into(path->end)});
  }
  return refills;
}

// The functions inside the Function's own class.
std::vector<const Code*> FunctionQueries::methods_of(const AutogradCall& call) const {
  const Code& body = program_.open(*heap_[call.function_class].code);
  std::vector<const Code*> methods;
  for (const Code& code : program_.codes_of(body.file)) {
    if (&code != &body && is_inside(code, body)) methods.push_back(&code);
  }
  consulted_.codes.insert(consulted_.codes.end(), methods.begin(), methods.end());
  return methods;
}

bool FunctionQueries::is_emptied_by_backward(const AutogradCall& call, const Store& attribute) const {
  const auto empties = [&](const Use& use) {
    const bool is_method = use.instruction->op == ir::Op::CallMethod && use.position == 0;
    const Api* api = is_method ? models_.method(use.instruction->name, Receiver::Container) : nullptr;
    return api != nullptr && (api->effect == Effect::Pop || api->effect == Effect::Clear);
  };
  return std::ranges::any_of(methods_of(call), [&](const Code* method) {
    const ir::Function& function = *method->function;
    return function.name == models_.names().backward &&
           std::ranges::any_of(function.instructions, [&](const ir::Instruction& load) {
             return load.op == ir::Op::LoadField && load.name == attribute.name &&
                    std::ranges::any_of(uses_of(function, load.result), empties);
           });
  });
}

bool FunctionQueries::is_cleared_by_backward(const AutogradCall& call, const Store& attribute) const {
  return std::ranges::any_of(methods_of(call), [&](const Code* method) {
    return method->function->name == models_.names().backward && clears(*method->function, attribute.name);
  });
}

// By what `backward` returns in the parameter's place. Nothing where its text does not tell.
std::optional<bool> FunctionQueries::gets_gradient(const AutogradCall& call, const Code& forward,
                                                   size_t parameter) const {
  const std::vector<ir::Parameter>& parameters = forward.function->parameters;
  if (forward.function->name != models_.names().forward || parameter == 0 || parameter >= parameters.size() ||
      parameters[parameter].kind != ir::ParameterKind::Positional)
    return std::nullopt;
  // A Function with one input is there to differentiate it.
  if (parameters.size() == 2) return true;
  const std::vector<const Code*> methods = methods_of(call);
  const auto backward =
      std::ranges::find(methods, models_.names().backward, [](const Code* it) { return it->function->name; });
  if (backward == methods.end()) return std::nullopt;
  const ir::Function& function = *(*backward)->function;
  std::optional<bool> verdict = false;
  for (const ir::Instruction& exit : function.instructions) {
    if (exit.op != ir::Op::Return || exit.operand_count == 0) continue;
    const ir::Instruction* result = function.definition_of(function.operands_of(exit).front().value);
    const auto gradients =
        function.operands_of(result != nullptr && result->op == ir::Op::Build ? *result : exit);
    if (gradients.size() + 1 < parameters.size() ||
        std::ranges::count(gradients, ir::Spread::Positional, &ir::Operand::spread) > 0) {
      verdict.reset();
      continue;
    }
    const ir::Instruction* gradient = function.definition_of(gradients[parameter - 1].value);
    if (gradient == nullptr || gradient->op != ir::Op::Constant) return true;
  }
  return verdict;
}

bool FunctionQueries::gets_no_gradient(const AutogradCall& call, ObjectId object) const {
  const Site& born = heap_[object].born.site;
  for (size_t index = 0; born.code != nullptr && index < born.code->function->parameters.size(); ++index) {
    if (&born.code->function->parameters[index].binding == born.instruction)
      return gets_gradient(call, *born.code, index) == false;
  }
  return false;
}

bool FunctionQueries::is_surely_tensor(const AutogradCall& call, ObjectId object) const {
  const Object& value = heap_[object];
  if (value.kind == ObjectKind::Tensor || !value.has(Trait::Computed))
    return value.kind == ObjectKind::Tensor;
  const Site& born = value.born.site;
  for (size_t index = 0; born.code != nullptr && index < born.code->function->parameters.size(); ++index) {
    const ir::Register variable = born.code->function->parameters[index].binding.result;
    if (variable && std::ranges::count(born.operands(), variable, &ir::Operand::value) > 0 &&
        gets_gradient(call, *born.code, index) == true)
      return true;
  }
  return false;
}

// Anything else may be no tensor, or a weight that is kept on the context so that it can be swapped.
bool FunctionQueries::holds_only_activations(const AutogradCall& call, const Store& attribute) const {
  const auto is_activation = [&](ObjectId id) {
    const Object& it = heap_[id];
    if (!is_surely_tensor(call, id) || it.traits.has_any({Trait::Tested, Trait::MaybeTuple, Trait::Array}))
      return false;
    const ObjectId storage = queries_.views.storage_of(id);
    return !call.is_input(heap_[storage]) || is_output(call, id) ||
           (queries_.entry.is_program && queries_.graphs.has_graph(storage) &&
            !queries_.weights.is_shared_with_model(id));
  };
  return std::ranges::all_of(queries_.stores.attributes_of(call.context), [&](const Store& other) {
    if (other.name != attribute.name || other.is_assumed) return true;
    if (heap_[other.value].kind != ObjectKind::Tuple) return is_activation(other.value);
    bool is_display =
        heap_[other.value].has(Trait::Exact) &&
        heap_[other.value].born.site.instruction ==
            other.moment.site.code->function->definition_of(other.moment.site.operands()[1].value);
    for (const EdgeId id : heap_.out_of(other.value)) is_display &= is_activation(heap_[id].to);
    return is_display;
  });
}

std::optional<SavableAttribute> FunctionQueries::savable(const AutogradCall& call,
                                                         const Store& attribute) const {
  const Site& store = attribute.moment.site;
  const Code& body = *heap_[call.function_class].code;
  if (store.instruction->op != ir::Op::StoreField || store.code->parent != &body || has_heir(body) ||
      !runs_once(*store.code->function, store.instruction->range, /*may_be_skipped=*/false))
    return std::nullopt;
  std::vector<Site> reads;
  for (const Code* method : methods_of(call)) {
    for (const ir::Instruction& it : method->function->instructions) {
      if (it.op != ir::Op::LoadField && it.op != ir::Op::StoreField && it.op != ir::Op::CallMethod) continue;
      // A second call would replace what the first saved.
      const Api* api = models_.method(it.name, Receiver::Context);
      if (api != nullptr && api->effect == Effect::SaveForBackward) return std::nullopt;
      if (it.name == attribute.name && &it != store.instruction) reads.push_back({method, &it});
    }
  }
  // Under checkpointing, saved tensors can be read only once.
  if (reads.size() != 1 || reads.front().instruction->op != ir::Op::LoadField) return std::nullopt;
  const Site& read = reads.front();
  const ir::Function& backward = *read.code->function;
  if (backward.name != models_.names().backward || !keeps_context_to_itself(backward) ||
      !keeps_context_to_itself(*store.code->function) ||
      read.operands().front().value != backward.parameters.front().binding.result ||
      !runs_once(backward, read.instruction->range, /*may_be_skipped=*/true) ||
      !holds_only_activations(call, attribute))
    return std::nullopt;
  // One that is kept for its shape may have been changed in place, which autograd would refuse.
  const auto looks_at_member = [](const Use& use) { return use.instruction->op == ir::Op::LoadField; };
  if (std::ranges::any_of(uses_of(backward, read.instruction->result), looks_at_member)) return std::nullopt;
  return SavableAttribute{
      .store = store, .read = read, .is_tuple = heap_[attribute.value].kind == ObjectKind::Tuple};
}

}  // namespace torchleak
