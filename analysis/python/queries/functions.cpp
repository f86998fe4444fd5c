#include "analysis/python/queries/functions.h"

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

}  // namespace torchleak
