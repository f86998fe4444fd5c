#include "analysis/python/queries/resets.h"

#include "analysis/python/queries/queries.h"
#include "analysis/python/words.h"

namespace torchleak {
namespace {

// Whether methods of the class with this body can be called on instances of `lineage`.
bool is_related(const Code& body, const std::vector<ObjectId>& lineage, const Heap& heap) {
  const auto is_named_as_base = [&](const Code& ancestor) {
    if (body.definition == nullptr) return false;
    return std::ranges::any_of(body.parent->function->operands_of(*body.definition),
                               [&](const ir::Operand& base) {
                                 const std::string_view spelled = body.unit->source.slice(base.range);
                                 const std::string_view name = spelled.substr(0, spelled.find('['));
                                 return name.substr(name.rfind('.') + 1) == ancestor.function->name.text();
                               });
  };
  const Code& own = *heap[lineage.front()].code;
  return is_named_as_base(own) ||
         std::ranges::any_of(lineage, [&](ObjectId id) { return heap[id].code == &body; });
}

}  // namespace

bool ResetQueries::is_reset_elsewhere(const Store& field, const Store& addition) const {
  const Object& owner = heap_[field.holder];
  consulted_.resets.push_back(field.name);
  const auto lineage = run_.lineages.find(owner.kind == ObjectKind::Class ? field.holder : owner.type);
  return std::ranges::any_of(names_.resets_of(field.name), [&](const NameIndex::Reset& reset) {
    if (reset.is_on_self && lineage != run_.lineages.end() &&
        !is_related(*program_.open(*reset.code).parent, lineage->second, heap_))
      return false;
    // What the storing function itself does is already in the heap.
    return reset.code != addition.moment.site.code;
  });
}

bool ResetQueries::is_cleared_elsewhere(const Store& field) const {
  consulted_.resets.push_back(field.name);
  const auto lineage = run_.lineages.find(heap_[field.holder].type);
  return lineage != run_.lineages.end() &&
         std::ranges::any_of(names_.resets_of(field.name), [&](const NameIndex::Reset& reset) {
           return reset.clears && reset.is_on_self && reset.code != field.moment.site.code &&
                  is_related(*program_.open(*reset.code).parent, lineage->second, heap_);
         });
}

bool ResetQueries::may_be_drained(const Growth& growth) const {
  const Store& store = growth.first;
  const auto is_passed_on = [&](ObjectId object) {
    for (const EdgeId id : heap_.into(object)) {
      if (heap_[id].kind == EdgeKind::Feeds && timeline_.is_inside(heap_[id].added.scope, growth.loop))
        return true;
    }
    return false;
  };
  if (heap_[store.holder].is_container() && is_passed_on(store.holder)) return true;
  const std::optional<Store> field =
      store.kind == StoreKind::Attribute ? store : queries_.stores.naming(store.holder);
  if (!field)
    return !queries_.loops.is_visible(growth.loop) && !growth.is_in_library &&
           queries_.retention.is_handed_on(store.holder) &&
           (heap_[store.holder].traits.has_any({Trait::Assumed, Trait::Borrowed}) ||
            queries_.retention.is_returned(store.holder));
  // Of objects that are alternatives only one exists, so a reset of any of them is a reset of this one.
  const ObjectId owner = field->holder;
  const bool is_open_to_others = !queries_.loops.is_visible(growth.loop) || is_passed_on(owner) ||
                                 timeline_.is_in_guess(heap_[owner].born.scope);
  return is_open_to_others && is_reset_elsewhere(*field, store);
}

bool ResetQueries::clears_cache(ObjectId cache) const {
  const ObjectId function = heap_.target(cache, EdgeKind::Capture, {words::kFunction});
  if (!function || heap_[function].code == nullptr) return false;
  consulted_.resets.push_back(heap_[function].code->function->name);
  return !names_.resets_of(consulted_.resets.back()).empty();
}

bool ResetQueries::may_be_backpropagated_elsewhere(ObjectId tensor) const {
  if (!used_elsewhere_) {
    std::vector<ObjectId> handed = run_.results;
    for (size_t index = 0; index < heap_.edge_count(); ++index) {
      if (heap_[EdgeId(index)].kind == EdgeKind::Feeds) handed.push_back(heap_[EdgeId(index)].to);
    }
    // Whatever the caller lent, or will call again, it can read afterwards.
    for (size_t index = 0; !queries_.entry.is_program && index < heap_.object_count(); ++index) {
      const Object& object = heap_[ObjectId(index)];
      if (object.has(Trait::Borrowed) || (object.is_instance() && object.has(Trait::Assumed)))
        handed.emplace_back(index);
    }
    used_elsewhere_ = reach(heap_, handed, [&](const Edge& edge) {
      return (edge.is_reference() && heap_[edge.from].kind != ObjectKind::Frame) ||
             edge.kind == EdgeKind::Derives;
    });
  }
  return used_elsewhere_->has(tensor);
}

}  // namespace torchleak
