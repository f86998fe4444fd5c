#include "analysis/python/queries/stores.h"

#include "analysis/python/queries/queries.h"

namespace torchleak {
namespace {

constexpr int kMaxStoreNesting = 3;

StoreKind kind_of(const Edge& edge) {
  switch (edge.kind) {
    case EdgeKind::Field: return StoreKind::Attribute;
    case EdgeKind::Variable: return StoreKind::Variable;
    case EdgeKind::Element: return StoreKind::Entry;
    case EdgeKind::Key: return StoreKind::Key;
    case EdgeKind::Hook: return StoreKind::Hook;
    case EdgeKind::Derives: return StoreKind::InPlace;
    default: return StoreKind::Other;
  }
}

}  // namespace

Store StoreQueries::at(EdgeId id) const {
  const Edge& edge = heap_[id];
  return {.id = id,
          .kind = kind_of(edge),
          .holder = edge.from,
          .value = edge.to,
          .name = edge.slot.name,
          .moment = edge.added,
          .dropped = heap_.first_drop(id),
          .grows = edge.grows,
          .is_assumed = edge.is_assumed,
          .is_bulk = edge.is_bulk};
}

std::vector<Store> StoreQueries::attributes_of(ObjectId holder) const {
  std::vector<Store> found;
  for (const EdgeId id : heap_.out_of(holder)) {
    if (heap_[id].kind == EdgeKind::Field) found.push_back(at(id));
  }
  return found;
}

std::vector<Store> StoreQueries::of_values(const ObjectTest& matters) const {
  std::vector<Store> found;
  for (size_t index = 0; index < heap_.edge_count(); ++index) {
    const EdgeId id(index);
    const Edge& edge = heap_[id];
    if (edge.kind != EdgeKind::Field && edge.kind != EdgeKind::Element) continue;
    if (heap_[edge.from].kind != ObjectKind::Tuple && matters(edge.to)) found.push_back(at(id));
  }
  return found;
}

std::optional<Store> StoreQueries::naming(ObjectId container) const {
  for (int depth = 0; depth < kMaxStoreNesting && container; ++depth) {
    ObjectId outer;
    for (const EdgeId id : heap_.into(container)) {
      const Edge& edge = heap_[id];
      if (edge.kind == EdgeKind::Field) return at(id);
      if (edge.kind == EdgeKind::Element && heap_[edge.from].kind != ObjectKind::Tuple) outer = edge.from;
    }
    container = outer;
  }
  return std::nullopt;
}

bool StoreQueries::is_comprehension(const Store& store) const {
  const ir::Instruction* made_by = store.moment.site.instruction;
  return made_by != nullptr && made_by->op == ir::Op::Append && !heap_[store.holder].has(Trait::Generated);
}

bool StoreQueries::is_member_of_a_module(ObjectId object) const {
  for (const EdgeId id : heap_.into(object)) {
    if (heap_[id].kind == EdgeKind::Field && heap_[heap_[id].from].kind == ObjectKind::Module) return true;
  }
  return false;
}

bool StoreQueries::is_read_back(const Store& attribute) {
  return std::ranges::any_of(attribute.moment.site.code->function->instructions,
                             [&](const ir::Instruction& load) {
                               return load.op == ir::Op::LoadField && load.name == attribute.name;
                             });
}

bool StoreQueries::is_notebook_global(const Store& store) const {
  return heap_[store.holder].kind == ObjectKind::Namespace && !store.location().source->cells().empty();
}

bool StoreQueries::is_global(ObjectId object) const {
  for (const EdgeId id : heap_.into(object)) {
    const ObjectKind holder = heap_[heap_[id].from].kind;
    if (holder == ObjectKind::Namespace || holder == ObjectKind::Class) return true;
  }
  return false;
}

std::vector<ObjectId> StoreQueries::alternatives_of(EdgeId id) const {
  const Edge& store = heap_[id];
  std::vector<ObjectId> others;
  for (const EdgeId next : heap_.out_of(store.from)) {
    const Edge& other = heap_[next];
    if (next != id && !other.is_assumed && other.added.time == store.added.time && other.slot == store.slot &&
        !heap_[other.to].is_plain())
      others.push_back(other.to);
  }
  return others;
}

}  // namespace torchleak
