#include "analysis/python/queries/liveness.h"

#include "analysis/python/queries/accesses.h"
#include "analysis/python/queries/queries.h"
#include "analysis/python/words.h"

namespace torchleak {
namespace {

template <typename Action>
void for_each_use(const Code& code, Symbol name, Action act) {
  const ir::Function& function = *code.function;
  for (const ir::Instruction& instruction : function.instructions) {
    const bool loads = instruction.op == ir::Op::LoadCell || instruction.op == ir::Op::LoadGlobal;
    if (loads && instruction.name == name) act(instruction.range);
    for (const ir::Operand& operand : function.operands_of(instruction)) {
      if (operand.value.is_variable() && function.variables[operand.value.index] == name) act(operand.range);
    }
  }
}

// Loops around `binding` are taken to bind the name again before they read it.
bool is_used_from(const Code& code, Symbol name, Range place, Range binding) {
  const ir::Function& function = *code.function;
  // Inside a loop, execution comes back to what stands before.
  uint32_t from = place.begin;
  for (const ir::Region& region : function.regions) {
    const ir::Statement* loop =
        region.kind == ir::RegionKind::Loop ? function.statement_at(region.range) : nullptr;
    if (loop != nullptr && loop->range.contains(place) && (binding.empty() || !loop->range.contains(binding)))
      from = std::min(from, loop->range.begin);
  }
  bool is_used = false;
  for_each_use(code, name, [&](Range use) { is_used |= use.begin >= from; });
  return is_used;
}

}  // namespace

// The answer then depends on all their functions.
std::vector<uint32_t> LivenessQueries::consult_entered_files() const {
  std::vector<uint32_t> files = run_.dependencies.files;
  std::ranges::sort(files);
  files.erase(std::ranges::unique(files).begin(), files.end());
  for (const uint32_t file : files) {
    program_.open(file);
    for (const Code& code : program_.codes_of(file)) consulted_.codes.push_back(&code);
  }
  return files;
}

// What could tell if `code` set the name to `None`.
NameUses LivenessQueries::uses_of(const Code& code, Symbol name) const {
  NameUses uses = find_uses(program_, models_, code, name);
  if (code.parent == nullptr && index_.is_imported(code, name)) uses.anywhere = Liveness::Live;
  // A caller or a callee can look into the function's frame.
  const auto reads_frames = [&](const Code& other) {
    return !places_with(LivenessEffect::ReadsFrames, other, models_).empty();
  };
  const auto has_reader = [&](uint32_t file) {
    return may_occur_in(program_.files()[file], LivenessEffect::ReadsFrames, models_) &&
           std::ranges::any_of(program_.codes_of(file), reads_frames);
  };
  if (std::ranges::any_of(consult_entered_files(), has_reader))
    uses.anywhere = std::max(uses.anywhere, Liveness::Doubtful);
  return uses;
}

// Whether anything could tell that the variable's value is freed before the work.
Liveness LivenessQueries::liveness_of_value(const Overstay& overstay) const {
  const Edge& variable = heap_[overstay.variable.id];
  // Any other object may do something as it dies, as a temporary folder does.
  const auto is_inert = [&](ObjectId id) {
    const Object& object = heap_[id];
    return object.is_plain() || object.is_container() || object.is_tensor_like() ||
           object.traits.has_any({Trait::Assumed, Trait::Loaded, Trait::Gathered, Trait::WeightCopy});
  };
  // On another path the name may be bound to something else.
  std::vector<ObjectId> values;
  for (const EdgeId id : heap_.out_of(variable.from)) {
    const Moment* dropped = heap_.first_drop(id);
    const bool is_gone = dropped != nullptr && dropped->time < timeline_[overstay.loop].begin &&
                         timeline_.surely_precedes(dropped->scope, overstay.loop);
    if (heap_[id].slot == variable.slot && !is_gone) values.push_back(heap_[id].to);
  }
  const ObjectSet freed = reach<Direction::Forward>(
      heap_, values, [](const Edge& edge) { return edge.is_reference() && !edge.is_assumed; });
  if (!std::ranges::all_of(freed.objects(), is_inert)) return Liveness::Doubtful;

  // A weak reference or a raw address does not keep what it points to.
  const auto watches = [&](const Code& code) {
    return !places_with(LivenessEffect::WatchesLifetime, code, models_).empty();
  };
  const auto watches_meanwhile = [&](const Visit& visit) {
    const Scope& call = timeline_[visit.scope];
    return call.end > heap_[variable.to].born.time && call.begin < timeline_[overstay.loop].begin &&
           watches(*visit.code);
  };
  // A checkpoint can hold instances of the project's classes.
  const auto finalizes = [&](uint32_t file) {
    return std::ranges::any_of(program_.codes_of(file),
                               [](const Code& code) { return code.function->name == words::kFinalizer; });
  };
  const bool is_watched = watches(*variable.added.site.code) ||
                          std::ranges::any_of(run_.visits, watches_meanwhile) ||
                          std::ranges::any_of(consult_entered_files(), finalizes);
  return is_watched ? Liveness::Doubtful : Liveness::Dead;
}

bool LivenessQueries::is_read_again(const Overstay& overstay) {
  const auto& [code, binding] = overstay.variable.moment.site;
  return is_used_from(*code, overstay.variable.name, overstay.work.range, binding->range);
}

// The place is before the whole statement that does the work, which may itself read the name.
Clearing LivenessQueries::before_work(const Overstay& overstay) const {
  const auto& [code, binding] = overstay.variable.moment.site;
  Clearing clearing{.code = code, .place = overstay.work.range};
  const ir::Statement* statement = code->function->statement_at(overstay.work.range);
  if (statement == nullptr || overstay.work.source != &code->unit->source) return clearing;
  clearing.liveness =
      std::max(uses_of(*code, overstay.variable.name).before(*code->function, *statement, binding->range),
               liveness_of_value(overstay));
  return clearing;
}

std::optional<Clearing> LivenessQueries::after_last_call(const RecursiveClosure& recursive) const {
  const Store& binding = recursive.binding;
  const Code& nested = *heap_[recursive.closure].code;
  const Code& outer = *nested.parent;
  if (binding.value != recursive.closure || binding.moment.site.code != &outer) return std::nullopt;
  const NameUses uses = uses_of(outer, binding.name);
  if (uses.places.empty()) return std::nullopt;
  Clearing clearing{.code = &outer,
                    .place = std::max(std::ranges::max(uses.places), nested.function->range),
                    .liveness = uses.anywhere};
  // On another path the name may be bound to an object that does something as it dies.
  for (const EdgeId id : heap_.out_of(binding.holder)) {
    const Object& value = heap_[heap_[id].to];
    if (value.kind != ObjectKind::Function && !value.is_plain())
      clearing.liveness = std::max(clearing.liveness, Liveness::Doubtful);
  }
  return clearing;
}

Liveness LivenessQueries::before(const Store& variable, const Location& place) const {
  const auto& [code, binding] = variable.moment.site;
  const bool is_own = binding != nullptr && place.source == &code->unit->source &&
                      variable_of(*code, *binding).owner == code &&
                      &code->unit->ir.function_at(place.range) == code->function;
  const ir::Statement* statement = is_own ? code->function->statement_at(place.range) : nullptr;
  return statement != nullptr
             ? uses_of(*code, variable.name).before(*code->function, *statement, binding->range)
             : Liveness::Live;
}

bool LivenessQueries::is_never_read_after(const Store& variable) const {
  const auto& [code, binding] = variable.moment.site;
  return !is_used_from(*code, variable.name, {binding->range.end, binding->range.end}, {}) &&
         uses_of(*code, variable.name).anywhere == Liveness::Dead;
}

}  // namespace torchleak
