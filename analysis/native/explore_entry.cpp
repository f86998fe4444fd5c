// Plays the entry's caller, and judges what each way out leaves behind.
#include <algorithm>

#include "analysis/native/explorer.h"

namespace torchleak::native {
namespace {

constexpr size_t kMaxSecondCalls = 3;

}  // namespace

Survey Explorer::explore(const Code& entry) {
  entry_ = &entry;
  const std::vector<Exit> exits = run_entry(entry, {}, 0);
  note_releases_not_reached();
  if (steps_ >= limits::kEntrySteps)
    return {.member_releases = std::move(survey_.member_releases), .abandoned = {&entry}};
  for (const Exit& exit : exits) {
    for (const auto& [resource, site] : exit.state.unordered_frees)
      survey_.unordered_frees.push_back({resources_[resource].acquisition.calls.back(), site});
    if (exit.throws) continue;
    note_members(exit);
    note_fields(exit);
    note_bare_address(exit);
    note_saved_outputs(exit);
  }
  drop_repeated_losses();
  judge(exits);
  judge_next_call(entry, exits);
  // A dropped call can reach members and globals without naming them, but not a local variable.
  if (has_lost_a_release_)
    std::erase_if(survey_.losses, [](const Loss& loss) { return loss.way >= Way::Overwritten; });
  return std::move(survey_);
}

std::vector<Explorer::Exit> Explorer::run_entry(const Code& entry, State state, int64_t round) {
  const CellId cell = cells_.intern({.kind = CellKind::Context, .number = round});
  std::vector<Exit> exits = run_function(
      entry, has_this(*entry.function) ? Terms{{{object_}, true}} : Terms(), std::move(state), cell);
  for (Exit& exit : exits) {
    for (const auto& [place, values] : exit.state.contents) {
      if (cells_[place].kind == CellKind::Variable && cells_[place].parent == cell &&
          cells_[place].number != UINT32_MAX)
        exit.variables.emplace_back(cells_[place].number, values);
    }
    close_frame(exit.state, cell);
    if (exit.throws && entry.function->kind == ir::FunctionKind::Constructor) drop_half_built_object(exit);
  }
  return exits;
}

std::vector<CellId> Explorer::lost_in(const State& state) const {
  std::vector<CellId> lost;
  if (state.resources.empty()) return lost;
  const CellSet reached = state.reach(cells_, {}, true);
  for (const auto& [id, holding] : state.resources) {
    // A reference to what a field or a global points to is kept there.
    const bool is_in_place = cells_[holding.subject].kind == CellKind::Pointee;
    if (!reached.contains(holding.subject) && !is_in_place) lost.push_back(id);
  }
  return lost;
}

bool Explorer::is_same_acquisition(CellId first, CellId second) const {
  return resources_.at(first).acquisition.calls == resources_.at(second).acquisition.calls;
}

bool Explorer::has_release_in_sight(const Api& acquire) const {
  return std::ranges::any_of(releases_in_sight_, [&](const Api* release) {
    return release->kind == acquire.kind &&
           (acquire.kind != ResourceKind::CudaHandle || release->release == acquire.release);
  });
}

bool Explorer::is_at_the_end(const Exit& exit) const {
  const uint32_t last_statement =
      entry_->function->statements.empty() ? 0 : entry_->function->statements.back().range.begin;
  return !exit.throws && exit.site.instruction->range.end >= last_statement;
}

// A check macro may evaluate its argument again, to put the status into its message.
bool Explorer::repeats_a_failed_call(CellId resource, const Exit& exit) const {
  const Site& call = resources_.at(resource).acquisition.calls.back();
  return std::ranges::any_of(exit.state.failed, [&](CellId failed) {
    const Site& first = resources_.at(failed).acquisition.calls.back();
    return first != call && first.code == call.code && first.instruction->range == call.instruction->range;
  });
}

// It throws, or returns a status that no path which cleans up does.
bool Explorer::reports_a_failure(CellId resource, const Exit& exit, const std::vector<Exit>& exits) {
  if (exit.throws) return true;
  const Targets status = exit.state.read(cells_, result_);
  const auto cleans_up_alike = [&](const Exit& other) {
    return !other.throws && other.state.settled.contains(resource) &&
           other.state.read(cells_, result_) == status;
  };
  return (cells_[status[0]].kind == CellKind::Constant || exit.state.facts.contains(status[0])) &&
         std::ranges::none_of(exits, cleans_up_alike);
}

void Explorer::judge(const std::vector<Exit>& exits) {
  std::vector<std::vector<CellId>> lost;
  // Each resource that some path disposes of, with that path's way out.
  std::set<std::pair<CellId, const ir::Instruction*>> disposals;
  for (const Exit& exit : exits) {
    lost.push_back(lost_in(exit.state));
    for (const CellId id : exit.state.settled) disposals.emplace(id, exit.site.instruction);
    for (const auto& [id, holding] : exit.state.resources) {
      if (std::ranges::count(lost.back(), id) == 0) disposals.emplace(id, exit.site.instruction);
    }
  }
  const bool may_miss_a_release = has_dropped_paths_ || std::ranges::none_of(exits, [&](const Exit& exit) {
                                    return is_at_the_end(exit);
                                  });
  std::vector<Loss> losses;
  for (size_t index = 0; index < exits.size(); ++index) {
    const Exit& exit = exits[index];
    for (const CellId id : lost[index]) {
      const Holding& holding = exit.state.resources.at(id);
      const auto is_this = [&](const auto& disposal) { return is_same_acquisition(id, disposal.first); };
      const auto is_here = [&](const auto& disposal) {
        return disposal.second == exit.site.instruction && is_this(disposal);
      };
      Loss loss{.acquisition = resources_[id].acquisition,
                .where = exit.site,
                .thrown_at = exit.throws ? exit.state.thrown_at : Site()};
      if ((holding.is_assumed && holding.overwritten_at.code == nullptr) || repeats_a_failed_call(id, exit))
        continue;
      if (holding.overwritten_at.code != nullptr) {
        const bool may_be_matched = resources_[id].was_released_in_loop && !holding.was_not_moved;
        loss = {.acquisition = loss.acquisition,
                .way = may_be_matched ? Way::Skipped : Way::Overwritten,
                .where = holding.overwritten_at,
                .follows_failed_realloc = holding.was_not_moved};
      } else if (std::ranges::any_of(disposals, is_this) ||
                 (may_miss_a_release && has_release_in_sight(*loss.acquisition.api))) {
        loss.way = std::ranges::any_of(disposals, is_here) ? Way::Skipped : Way::Exit;
      } else if (exit.throws || (may_miss_a_release && !is_at_the_end(exit))) {
        // Only a path that gets to the end shows that nothing would have released it.
        loss.way = Way::Exit;
      }
      // A reference that is only taken is for the caller, or is meant to keep its object to the end.
      const Site& call = loss.acquisition.calls.back();
      const bool is_only_taken = loss.acquisition.api->effect == Effect::Retain &&
                                 first_user_of(*call.code->function, *call.instruction) == nullptr;
      if (loss.way == Way::Never ? is_only_taken : holding.is_doubtful) continue;
      // What an object holds once it is made, its class answers for.
      if (exit.throws && loss.acquisition.owner > 0 &&
          loss.acquisition.site().code->function->kind == ir::FunctionKind::Constructor)
        continue;
      describe_circumstances(loss, id, exit, exits);
      loss.is_on_failure = reports_a_failure(id, exit, exits);
      name_holder(loss, exit, holding.subject);
      losses.push_back(std::move(loss));
    }
  }
  record_plainest(std::move(losses));
}

void Explorer::describe_circumstances(Loss& loss, CellId resource, const Exit& exit,
                                      const std::vector<Exit>& exits) const {
  const auto is_alike = [&](CellId other) { return is_same_acquisition(resource, other); };
  const auto is_this = [&](const auto& entry) { return is_alike(entry.first); };
  for (const Exit& other : exits) {
    if (other.site != exit.site || std::ranges::any_of(other.state.resources, is_this)) continue;
    (std::ranges::any_of(other.state.failed, is_alike) ? loss.may_have_failed : loss.is_conditional) = true;
  }
  loss.follows_failed_call = exit.throws && exit.state.checks_a_call;
  loss.follows_failed_acquisition = !exit.throws && exit.state.finds_a_failure;
  loss.is_scratch = std::ranges::any_of(resources_, [&](const auto& entry) {
    return entry.second.released_at.code != nullptr && is_this(entry);
  });
  const Resource& own = resources_.at(resource);
  // A callee may have conditions of its own.
  const auto is_direct = [&](const Site& site) {
    return site.code != nullptr && program_.callee_of(*site.instruction).api != nullptr &&
           is_guarded_by_arguments(site);
  };
  loss.is_up_to_the_caller = loss.way == Way::Skipped && !own.acquisition.is_in_loop &&
                             !own.was_released_in_loop && is_direct(own.acquisition.calls.front()) &&
                             is_direct(own.released_at);
  loss.is_jumped_over = loss.way == Way::Skipped && own.was_released_in_loop && is_direct(own.released_at) &&
                        has_jump_between(own.acquisition.calls.front(), own.released_at) &&
                        is_unguarded(own.released_at) && is_unguarded(own.acquisition.calls.front());
  if (const auto member = exit.half_built.find(resource); member != exit.half_built.end()) {
    loss.is_half_built = true;
    loss.holder = member->second;
  }
}

// One account for each resource.
void Explorer::record_plainest(std::vector<Loss> losses) {
  std::ranges::stable_sort(losses, {}, [](const Loss& loss) {
    return std::tuple(loss.way, loss.follows_failed_acquisition, loss.thrown_at.code != nullptr,
                      loss.follows_failed_call, loss.where.index());
  });
  for (Loss& loss : losses) {
    const auto is_same = [&](const Loss& other) { return other.acquisition.calls == loss.acquisition.calls; };
    if (std::ranges::any_of(survey_.losses,
                            [&](const Loss& other) { return other.way < Way::Member && is_same(other); }))
      continue;
    loss.is_only_exit = std::ranges::all_of(
        losses, [&](const Loss& other) { return !is_same(other) || other.where == loss.where; });
    survey_.losses.push_back(loss);
  }
}

void Explorer::judge_next_call(const Code& entry, const std::vector<Exit>& exits) {
  if (entry.function->kind != ir::FunctionKind::Function && entry.function->kind != ir::FunctionKind::Method)
    return;
  int64_t round = 0;
  for (const Exit& first : exits) {
    State state = first.state;
    state.contents.erase(result_);
    for (const CellId id : lost_in(state)) state.resources.erase(id);
    std::erase_if(state.resources, [](const auto& held) { return held.second.is_assumed; });
    if (first.throws || state.resources.empty() || static_cast<size_t>(round) == kMaxSecondCalls) continue;
    const std::vector<Exit> seconds = run_entry(entry, state, ++round);
    for (const Exit& second : seconds) {
      for (const CellId id : lost_in(second.state)) {
        // A release under any condition is believed to match the acquisition.
        const auto releases_it = [&](const Exit& other) { return other.state.settled.contains(id); };
        const auto keeps_it = [&](const Exit& other) {
          return !other.throws && other.state.resources.contains(id) &&
                 other.state.resources.at(id).overwritten_at.code == nullptr;
        };
        if (std::ranges::any_of(seconds, releases_it)) continue;
        const Holding& holding = second.state.resources.at(id);
        if (!state.resources.contains(id) || holding.overwritten_at.code == nullptr || holding.is_doubtful ||
            holding.was_not_moved || second.throws)
          continue;
        Loss loss{
            .acquisition = resources_[id].acquisition, .way = Way::NextCall, .where = holding.overwritten_at};
        for (const auto& [place, values] : state.contents) {
          if (std::ranges::binary_search(values, holding.subject) && !cells_[place].name.empty())
            loss.holder = cells_[place].name;
        }
        loss.is_only_exit = std::ranges::none_of(seconds, keeps_it);
        // A callee's own static is reported when that is the entry.
        if (std::ranges::count(entry.function->instructions, loss.holder, &ir::Instruction::name) > 0)
          survey_.losses.push_back(std::move(loss));
      }
    }
  }
}

void Explorer::name_holder(Loss& loss, const Exit& exit, CellId subject) const {
  const ir::Function& function = *entry_->function;
  const CellId home = cells_[subject].home;
  if (!loss.acquisition.api->field.empty() && home) subject = cells_[home].parent;
  for (const auto& [index, values] : exit.variables) {
    if (!loss.holder.empty() || values != Targets{subject}) continue;
    loss.holder = function.variables[index];
    for (const ir::Instruction& instruction : function.instructions) {
      if (instruction.op == ir::Op::Declare && function.operands_of(instruction)[0].value.index == index)
        loss.declaration = &instruction;
    }
  }
}

void Explorer::note_saved_outputs(const Exit& exit) {
  if (entry_->function->name != models_.names().forward) return;
  Targets outputs = exit.state.read(cells_, result_);
  const bool returns_several = exit.state.contents.contains(outputs[0]);
  if (returns_several) outputs = exit.state.read(cells_, outputs[0]);
  for (const auto& [site, saved] : saved_data_) {
    CellId base = saved[0];
    while (!std::ranges::binary_search(outputs, base) && cells_[base].is_view) base = cells_[base].inputs[0];
    const Cell& output = cells_[base];
    // An input that is returned as it came is wrapped in a new tensor.
    const Cell& passed = output.kind == CellKind::Pointee ? cells_[output.parent] : output;
    const bool is_input = passed.kind == CellKind::Unknown && passed.number == -1;
    if (!std::ranges::binary_search(outputs, base) || output.has_no_graph ||
        output.kind == CellKind::Constant || (is_input && !std::ranges::binary_search(dirty_, base)))
      continue;
    const bool is_floating = output.is_floating || output.kind == CellKind::Offset || is_input;
    survey_.cycles.push_back(
        {.site = site, .related = exit.site, .is_uncertain = returns_several && !is_floating});
  }
}

}  // namespace torchleak::native
