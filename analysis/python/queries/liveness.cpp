// What could tell that a name was cleared, beyond the text of its own function.
#include "analysis/python/queries/accesses.h"
#include "analysis/python/queries/queries.h"
#include "analysis/python/words.h"

namespace torchleak {

std::vector<const Code*> Queries::consult_entered_files() const {
  std::vector<uint32_t> files = run.dependencies.files;
  std::ranges::sort(files);
  files.erase(std::ranges::unique(files).begin(), files.end());
  std::vector<const Code*> codes;
  for (const uint32_t file : files) {
    for (const Code& code : program_.codes_of(file)) codes.push_back(&program_.open(code));
  }
  consulted_.codes.insert(consulted_.codes.end(), codes.begin(), codes.end());
  return codes;
}

NameUses Queries::uses_of(const Code& code, Symbol name) const {
  NameUses uses = find_uses(program_, models, code, name);
  // A caller or a callee can look into the function's frame.
  const auto reads_frames = [&](const Code* other) {
    return !places_with(LivenessEffect::ReadsFrames, *other, models).empty();
  };
  if (std::ranges::any_of(consult_entered_files(), reads_frames))
    uses.anywhere = std::max(uses.anywhere, Liveness::Doubtful);
  return uses;
}

Liveness Queries::liveness_of_value(const Overstay& overstay) const {
  const Edge& variable = heap[overstay.variable];
  // Any other object may do something as it dies, as a temporary folder does.
  const auto is_inert = [&](ObjectId id) {
    const Object& object = heap[id];
    return object.is_plain() || object.is_container() || object.is_tensor_like() ||
           object.traits.has_any({Trait::Assumed, Trait::Loaded, Trait::Gathered, Trait::WeightCopy});
  };
  // On another path the name may be bound to something else.
  std::vector<ObjectId> values;
  for (const EdgeId id : heap.out_of(variable.from)) {
    const Moment* dropped = heap.first_drop(id);
    const bool is_gone = dropped != nullptr && dropped->time < timeline[overstay.loop].begin &&
                         timeline.surely_precedes(dropped->scope, overstay.loop);
    if (heap[id].slot == variable.slot && !is_gone) values.push_back(heap[id].to);
  }
  const ObjectSet freed = reach<Direction::Forward>(
      heap, values, [](const Edge& edge) { return edge.is_reference() && !edge.is_assumed; });
  if (!std::ranges::all_of(freed.objects(), is_inert)) return Liveness::Doubtful;

  // A weak reference or a raw address does not keep what it points to.
  const auto watches = [&](const Code& code) {
    return !places_with(LivenessEffect::WatchesLifetime, code, models).empty();
  };
  const auto watches_meanwhile = [&](const Visit& visit) {
    const Scope& call = timeline[visit.scope];
    return call.end > heap[variable.to].born.time && call.begin < timeline[overstay.loop].begin &&
           watches(*visit.code);
  };
  // A checkpoint can hold instances of the project's classes.
  const auto finalizes = [](const Code* code) { return code->function->name == words::kFinalizer; };
  const bool is_watched = watches(*variable.added.site.code) ||
                          std::ranges::any_of(run.visits, watches_meanwhile) ||
                          std::ranges::any_of(consult_entered_files(), finalizes);
  return is_watched ? Liveness::Doubtful : Liveness::Dead;
}

}  // namespace torchleak
