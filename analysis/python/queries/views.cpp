#include "analysis/python/queries/views.h"

#include "analysis/python/queries/queries.h"

namespace torchleak {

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

bool ViewQueries::is_slice(ObjectId tensor) const {
  return heap_[tensor].traits.has_any({Trait::Part, Trait::Sliced}) && !heap_[tensor].has(Trait::MaybeCopied);
}

}  // namespace torchleak
