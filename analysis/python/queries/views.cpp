#include "analysis/python/queries/views.h"

#include "analysis/python/queries/queries.h"

namespace torchleak {
namespace {

// The constant that an indexing has for its key, if any.
const ir::Instruction* constant_key_of(const Site& site) {
  if (site.instruction == nullptr || site.instruction->op != ir::Op::LoadItem) return nullptr;
  const ir::Instruction* key = site.code->function->definition_of(site.operands().back().value);
  return key != nullptr && key->op == ir::Op::Constant ? key : nullptr;
}

}  // namespace

ObjectId ViewQueries::storage_of(ObjectId tensor) const {
  for (ObjectId base = tensor; base; base = heap_.target(base, EdgeKind::Base)) tensor = base;
  return tensor;
}

bool ViewQueries::pins_its_storage(ObjectId tensor) const {
  if (!queries_.values.is_tensor(tensor)) return false;
  if (is_reduced_loss(tensor)) return true;
  if (!heap_[tensor].has(Trait::Part)) return false;
  const ObjectId base = storage_of(tensor);
  // A model's output, or something computed from one.
  return queries_.values.is_bulky(base) && (queries_.scopes.is_in_forward(heap_[base].born.scope) ||
                                            heap_.origin_with(base, Trait::SavesInputs));
}

ObjectId ViewQueries::selection_of(ObjectId view) const {
  for (ObjectId base = view; base && heap_[base].has(Trait::Part); base = heap_.target(base, EdgeKind::Base))
    view = base;
  return view;
}

bool ViewQueries::is_first_row(ObjectId view) const {
  const ir::Instruction* key = constant_key_of(heap_[selection_of(view)].born.site);
  return key != nullptr && key->name.text() == "0";
}

bool ViewQueries::adds_an_axis(ScopeId loop) const {
  for (size_t index = 0; index < heap_.object_count(); ++index) {
    const Moment& born = heap_[ObjectId(index)].born;
    if (born.site.instruction == nullptr || !timeline_.is_inside(born.scope, loop) ||
        queries_.scopes.is_in_forward(born.scope))
      continue;
    const ir::Instruction* key = constant_key_of(born.site);
    if (key != nullptr ? key->as<ir::Literal>() == ir::Literal::None
                       : born.site.instruction->name == queries_.library_names.add_axis)
      return true;
  }
  return false;
}

bool ViewQueries::is_slice(ObjectId tensor) const {
  return heap_[tensor].traits.has_any({Trait::Part, Trait::Sliced}) && !heap_[tensor].has(Trait::MaybeCopied);
}

}  // namespace torchleak
