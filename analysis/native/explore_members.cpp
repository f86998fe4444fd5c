// What an entry leaves in members, in fields and in its result, and what it takes out of them.
#include <algorithm>

#include "analysis/native/explorer.h"
#include "core/among.h"

namespace torchleak::native {

// Copies of a struct that were made on the way no longer count.
std::vector<CellId> Explorer::places_holding(const State& state, CellId subject) const {
  std::vector<CellId> places;
  for (const auto& [place, values] : state.contents) {
    if (std::ranges::binary_search(values, subject) && place != result_ && state.is_reachable(cells_, place))
      places.push_back(place);
  }
  return places;
}

void Explorer::note_members(const Exit& exit) {
  const Targets result = exit.state.read(cells_, result_);
  for (const CellId id : result) {
    // `release()` returns a member and forgets it.
    if (cells_[id].kind == CellKind::Pointee && exit.state.read(cells_, cells_[id].parent) != result)
      note_use_of_members(exit.state, {id});
  }
  if (!has_this(*entry_->function)) return;
  for (const auto& [id, holding] : exit.state.resources) {
    const std::vector<CellId> places = places_holding(exit.state, holding.subject);
    // What a member object acquires, its own class answers for.
    const Acquisition& acquisition = resources_[id].acquisition;
    const auto is_member = [&](CellId place) {
      return cells_.is_under(place, object_) && !cells_.key_of_place(place).empty();
    };
    if (places.empty() || !std::ranges::all_of(places, is_member) || acquisition.owner > 0 ||
        holding.is_assumed)
      continue;
    Loss& loss = survey_.losses.emplace_back(
        Loss{.acquisition = acquisition, .way = Way::Member, .holder = cells_.key_of_place(places[0]).field});
    for (const CellId place : places) loss.keys.push_back(cells_.key_of_place(place));
  }
}

void Explorer::note_fields(const Exit& exit) {
  const auto is_callers = [&](CellId place) {
    CellId outermost = place;
    while (cells_.container_of(outermost)) outermost = cells_.container_of(outermost);
    return !cells_.key_of_place(place).empty() && !cells_.is_under(place, object_) &&
           cells_[outermost].kind != CellKind::Global;
  };
  const Targets result = exit.state.read(cells_, result_);
  std::vector<Loss> losses;
  std::vector<MemberKey> filled;
  for (const auto& [id, holding] : exit.state.resources) {
    const Resource& resource = resources_[id];
    const std::vector<CellId> places = places_holding(exit.state, holding.subject);
    const bool is_of_a_class = resource.acquisition.owner > 0;
    if (places.empty() || !std::ranges::all_of(places, is_callers) || is_of_a_class || holding.is_assumed ||
        holding.subject != id || std::ranges::binary_search(result, id))
      continue;
    Loss& loss = losses.emplace_back(Loss{.acquisition = resource.acquisition,
                                          .way = Way::Field,
                                          .holder = cells_.key_of_place(places[0]).field});
    loss.acquisition.owner = resource.stored_by;
    for (const CellId place : places) loss.keys.push_back(cells_.key_of_place(place));
    if (std::ranges::count(filled, loss.keys[0]) == 0) filled.push_back(loss.keys[0]);
  }
  for (Loss& loss : losses) {
    std::ranges::copy_if(filled, std::back_inserter(loss.siblings),
                         [&](const MemberKey& key) { return key.record == loss.keys[0].record; });
    survey_.losses.push_back(std::move(loss));
  }
}

// pybind11 takes over a pointer to a class, but not these.
void Explorer::note_bare_address(const Exit& exit) {
  const ir::TypeName& type = entry_->function->return_type;
  if (type.empty() ||
      !is_among(type[0].text(), {"void *", "long", "unsigned long", "long long", "unsigned long long"}))
    return;
  const Targets result = exit.state.read(cells_, result_);
  for (const auto& [id, holding] : exit.state.resources) {
    if (result == Targets{id} && places_holding(exit.state, id).empty())
      survey_.losses.push_back(
          {.acquisition = resources_[id].acquisition, .way = Way::Python, .where = exit.site});
  }
}

// Each way out, and each pass of a loop, leaves the same members filled.
void Explorer::drop_repeated_losses() {
  for (Loss& loss : std::exchange(survey_.losses, {})) {
    const auto is_same = [&](const Loss& other) {
      return other.acquisition.calls == loss.acquisition.calls && other.way == loss.way &&
             other.keys == loss.keys;
    };
    if (std::ranges::none_of(survey_.losses, is_same)) survey_.losses.push_back(std::move(loss));
  }
}

// A limit, or a macro of another build, may be all that kept the paths from it.
void Explorer::note_releases_not_reached() {
  const ir::Function& function = *entry_->function;
  for (const ir::Instruction& call : function.instructions) {
    const Api* api = program_.callee_of(call).api;
    if (api == nullptr || api->effect != Effect::Release || api->argument >= call.operand_count ||
        releases_reached_.contains(&call))
      continue;
    const Symbol field = name_behind(function, function.operands_of(call)[api->argument]);
    for (const bool means_elements : {false, true})
      survey_.member_releases.push_back({.key = {field, {}, means_elements}, .entry = entry_});
  }
}

// Its destructor will not run, though those of its bases and members will.
void Explorer::drop_half_built_object(Exit& exit) const {
  const ir::Function& constructor = *entry_->function;
  const bool delegates = std::ranges::any_of(constructor.instructions, [&](const ir::Instruction& call) {
    return call.op == ir::Op::Construct && call.name == constructor.qualified_name;
  });
  if (delegates) return;
  std::erase_if(exit.state.contents, [&](const auto& entry) {
    const Cell& place = cells_[entry.first];
    const bool is_own = place.kind == CellKind::Field && cells_.container_of(place.parent) == object_ &&
                        place.record == owner_part(constructor.qualified_name);
    bool holds_one = false;
    for (const CellId value : is_own ? entry.second : Targets()) {
      if (!exit.state.resources.contains(value) || resources_.at(value).acquisition.owner > 0) continue;
      exit.half_built[value] = place.name;
      holds_one = true;
    }
    return holds_one;
  });
}

void Explorer::note_store(State& state, CellId place, const Targets& value) {
  const MemberKey key = cells_.key_of_place(place);
  const bool is_local = cells_[place].kind == CellKind::Variable && !state.exposed.contains(place);
  if (key.means_elements && key.field == models_.names().saved_data)
    saved_data_.emplace_back(frame().site, value);
  // A queue or a pool, or whatever a destructor gives it to, is its new owner.
  const bool is_handed_on = key.means_elements || entry_->function->kind == ir::FunctionKind::Destructor;
  for (const CellId id : value) {
    // Whoever has it now may run it.
    if (cells_[id].kind == CellKind::Closure && !is_local) expose(state, {id});
    if (!is_local && cells_[id].kind != CellKind::Storage && cells_.key_of_value(id) != key &&
        cells_[place].kind != CellKind::Storage)
      note_use_of_members(state, {id}, {.copied_to = is_handed_on ? MemberKey() : key});
    if (cells_[id].kind == CellKind::Storage && !cells_[id].home && !key.empty()) cells_[id].home = place;
  }
  for (const auto& [id, holding] : state.resources) {
    if (key.empty() || !std::ranges::binary_search(value, holding.subject)) continue;
    // A member is its class's to release, whoever made the object.
    Resource& resource = resources_[id];
    Acquisition& acquisition = resource.acquisition;
    for (size_t depth = 0; depth < std::min(stack_.size(), acquisition.calls.size()); ++depth) {
      if (acquisition.calls[depth].code != stack_[depth]->code) continue;
      resource.stored_by = depth;
      if (has_this(*stack_[depth]->code->function)) acquisition.owner = depth;
    }
  }
}

// Unless `use` says where it is copied to, what the members hold is released or handed on.
void Explorer::note_use_of_members(const State& state, const Targets& values, MemberUse use) {
  use.entry = entry_;
  for (const CellId id : values) {
    use.key = state.is_live(id) ? MemberKey() : cells_.key_of_value(id);
    if (use.key.empty()) continue;
    const bool is_own = has_this(*entry_->function) && cells_.is_under(id, object_);
    use.owner = is_own ? owner_part(entry_->function->qualified_name) : Symbol();
    if (std::ranges::count(survey_.member_releases, use) == 0) survey_.member_releases.push_back(use);
  }
}

}  // namespace torchleak::native
