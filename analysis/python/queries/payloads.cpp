#include "analysis/python/queries/payloads.h"

#include "analysis/python/queries/queries.h"
#include "analysis/python/words.h"

namespace torchleak {

bool PayloadQueries::is_built_in_sight(ObjectId module, bool is_whole) const {
  const ObjectId type = heap_[module].type;
  const auto lineage = run_.lineages.find(type);
  if (lineage == run_.lineages.end() || heap_[type].traits.has_any({Trait::HasUnseenBase, Trait::LayerClass}))
    return false;
  // A call that was cut short may have been the constructor of a base class.
  const bool has_no_other_class = std::ranges::all_of(
      lineage->second, [&](ObjectId base) { return base == type || heap_[base].kind != ObjectKind::Class; });
  // One whose constructor this run skipped is judged where a run does build it.
  const bool is_entered = std::ranges::any_of(run_.visits, [&](const Visit& visit) {
    return visit.receiver == module && visit.code->function->name == words::kInit;
  });
  if (!is_entered) return is_whole && has_no_other_class && !heap_[module].has(Trait::Borrowed);
  return std::ranges::any_of(run_.visits, [&](const Visit& visit) {
    return visit.receiver == module && !visit.is_internal && visit.code->function->name == words::kInit &&
           (visit.is_complete || has_no_other_class);
  });
}

bool PayloadQueries::is_module_without_weights(ObjectId id) const {
  const auto may_have_weights = [&](ObjectId part) {
    const Object& it = heap_[part];
    if (it.kind == ObjectKind::Module)
      return !it.has(Trait::Stateless) && !is_built_in_sight(part, part == id);
    const bool is_unknown_result = it.kind == ObjectKind::Unknown &&
                                   !it.traits.has_any({Trait::Assumed, Trait::Borrowed, Trait::Computed});
    return is_unknown_result || queries_.graphs.has_graph(part) ||
           it.traits.has_any({Trait::Parameter, Trait::WeightCopy, Trait::StateDict, Trait::MaybeModule});
  };
  return queries_.values.is_module(id) && !queries_.retention.find_path(id, may_have_weights);
}

bool PayloadQueries::comes_from_a_model(ObjectId id) const {
  const ObjectSet inputs = reach(heap_, {&id, 1}, [](const Edge& edge) { return !edge.is_reference(); });
  return std::ranges::any_of(run_.events, [&](const Event& call) {
    if (call.kind != EventKind::ModuleCall || call.moment.time > heap_[id].born.time) return false;
    return std::ranges::any_of(inputs.objects(), [&](ObjectId input) {
      return input == call.result || heap_[input].born.site == call.moment.site;
    });
  });
}

bool PayloadQueries::is_declared(ObjectId id) const {
  const Site& site = heap_[id].born.site;
  return site.code != nullptr && !heap_[id].has(Trait::Assumed) &&
         std::ranges::any_of(site.code->function->parameters, [&](const ir::Parameter& parameter) {
           return &parameter.binding == site.instruction && !parameter.type.empty();
         });
}

bool PayloadQueries::is_output_on_device(ObjectId id) const {
  return std::ranges::any_of(run_.events,
                             [&](const Event& call) {
                               return call.kind == EventKind::ModuleCall && call.result &&
                                      heap_.comes_from(id, call.result) &&
                                      heap_.origin_with(call.subject, Trait::Moved);
                             }) &&
         is_batch_sized(id);
}

// It was taken from an output by the name of a loss.
bool PayloadQueries::may_be_a_loss(ObjectId id) const {
  for (; id; id = heap_[id].origin < id ? heap_[id].origin : ObjectId()) {
    const Site& made = heap_[id].born.site;
    if (made.instruction == nullptr) continue;
    const ir::Instruction* key = made.instruction->op == ir::Op::LoadItem
                                     ? made.code->function->definition_of(made.operands().back().value)
                                     : made.instruction;
    if (key != nullptr && key->name == queries_.library_names.loss) return true;
  }
  return false;
}

bool PayloadQueries::is_batch_sized(ObjectId id) const {
  const Object& it = heap_[id];
  const bool is_tensor =
      it.kind == ObjectKind::Tensor
          ? !it.has(Trait::Tested)
          : it.kind == ObjectKind::Unknown && it.has(Trait::Moved) && !it.has(Trait::MovedInPlace);
  return is_tensor &&
         !it.traits.has_any({Trait::Small, Trait::Part, Trait::Parameter, Trait::Weight, Trait::WeightCopy,
                             Trait::MaybeNumber}) &&
         !may_be_a_loss(id);
}

}  // namespace torchleak
