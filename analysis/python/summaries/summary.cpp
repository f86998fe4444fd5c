#include "analysis/python/summaries/summary.h"

namespace torchleak {

Sources sources::taking(const ir::Function& function, size_t position, Symbol keyword) {
  using enum ir::ParameterKind;
  for (size_t index = 0; index < function.parameters.size(); ++index) {
    const ir::Parameter& it = function.parameters[index];
    const bool takes_it = keyword.empty()
                              ? (it.kind == Positional && index == position) || it.kind == ExtraPositional
                              : it.name == keyword || it.kind == ExtraKeywords;
    if (takes_it) return parameter(index);
  }
  return 0;
}

bool Summary::can_leak() const {
  using namespace sources;
  using enum Action;
  if (does(Notable) || does(CollectsGlobally)) return true;
  if (needs_own_run() || (does(MovesToHost) && does(Reclaims)) || (does(DeletesOfTorch) && does(UsesModules)))
    return true;
  if (does(Collects) &&
      (does(UsesWeakKeys) || (does(MakesUniqueKey) && (collected & (kTorch | kOutput)) != 0)))
    return true;
  // Only a model gives a graph or weights. Without one in sight, its output shows as a call's result that is
  // a tensor.
  if (does(UsesModules))
    return does(Pins) || does(Lingers) || (collected & kTorch) != 0 || (stored & kOutput) != 0;
  return does(UsesTensors) && (does(Pins) || (collected & kOutput) != 0);
}

bool Summary::join(const Summary& other) {
  const Summary before = *this;
  stored |= other.stored;
  collected |= other.collected;
  changed |= other.changed;
  pinned |= other.pinned;
  used |= other.used;
  passed |= other.passed;
  proven |= other.proven;
  backpropagated |= other.backpropagated;
  returned |= other.returned;
  actions.add(other.actions);
  for (const Symbol field : other.receiver_fields) {
    if (std::ranges::count(before.receiver_fields, field) == 0) receiver_fields.push_back(field);
  }
  for (const OpenCall& call : other.open_calls) {
    if (std::ranges::count(before.open_calls, call) == 0) open_calls.push_back(call);
  }
  return *this != before;
}

Digest Summary::digest() const {
  Digest sum = digest_of(stored, collected, changed, pinned, used, passed, proven, backpropagated,
                         returned.whole, returned.holds, returned.graph, actions.bits());
  for (const Symbol field : receiver_fields) sum += digest_of(field.text());
  for (const auto& [receiver, method] : open_calls) sum += digest_of(receiver, method.text());
  return sum;
}

}  // namespace torchleak
