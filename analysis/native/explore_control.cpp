// Frames, blocks, branches and loops.
#include <algorithm>

#include "analysis/native/explorer.h"

namespace torchleak::native {
namespace {

using ir::Op;

std::vector<const ir::Instruction*> last_uses_in(const ir::Function& function) {
  std::vector<const ir::Instruction*> last_uses(function.temporaries.size());
  for (const ir::Instruction& instruction : function.instructions) {
    for (const ir::Operand& operand : function.operands_of(instruction)) {
      if (!operand.value.is_variable()) last_uses[operand.value.index] = &instruction;
    }
  }
  return last_uses;
}

bool is_call(Op op) {
  return op == Op::Call || op == Op::CallMethod || op == Op::Construct || op == Op::Exit;
}

}  // namespace

// The frame's variables are still bound in the states that it returns.
std::vector<Explorer::Exit> Explorer::run_function(const Code& code, const Terms& arguments, State state,
                                                   CellId cell) {
  const ir::Function& function = *code.function;
  if (followed_.insert(&code).second) {
    has_lost_a_release_ |= program_.has_lost_a_release(code);
    for (const ir::Instruction& instruction : function.instructions) {
      const Api* api = is_call(instruction.op) ? program_.callee_of(instruction).api : nullptr;
      if (api != nullptr && api->effect == Effect::Release) releases_in_sight_.insert(api);
    }
  }
  Frame opened{.code = &code,
               .cell = cell,
               .context = cell,
               .site = {.code = &code},
               .pending = std::vector<States>(function.blocks.size()),
               .last_uses = last_uses_in(function)};
  stack_.push_back(&opened);
  for (size_t index = 0; index < function.parameters.size(); ++index) {
    const ir::Parameter& parameter = function.parameters[index];
    const auto number = static_cast<int64_t>(index);
    const Term given = index < arguments.size() && !arguments[index].cells.empty()
                           ? arguments[index]
                           : Term{{fresh(CellKind::Unknown, number)}, parameter.is_reference};
    const CellId place = variable(cell, parameter.binding.result.index);
    state.contents[place] = parameter.is_reference ? place_of(state, given, number) : value_of(state, given);
    if (std::ranges::count(function.lost_names, parameter.name) > 0) expose(state, {place});
  }
  opened.pending[0].push_back(std::move(state));
  run_blocks(0, static_cast<uint32_t>(function.blocks.size()), ir::RegionId(0));
  std::vector<Exit> exits;
  for (Exit& exit : std::exchange(opened.exits, {})) {
    if (exit.throws && function.is_noexcept) continue;
    for (State& cleaned : run_cleanups(std::move(exit.state), {0, UINT32_MAX}))
      exits.push_back({std::move(cleaned), exit.site, exit.throws});
  }
  stack_.pop_back();
  return exits;
}

void Explorer::run_blocks(uint32_t first, uint32_t end, ir::RegionId within) {
  const ir::Function& function = *frame().code->function;
  for (uint32_t index = first; index < end && steps_ < limits::kEntrySteps; ++index) {
    if (frame().pending[index].empty()) continue;
    const ir::Block& block = function.blocks[index];
    const ir::Region& region = function.regions[block.region.index()];
    if (region.kind == ir::RegionKind::Loop && region.first_block.index() == index &&
        block.region != within) {
      run_loop(block.region);
      index = region.end_block.index() - 1;
    } else {
      run_block(block, std::exchange(frame().pending[index], {}));
    }
  }
}

void Explorer::run_loop(ir::RegionId id) {
  Frame& current = frame();
  const ir::Region& region = current.code->function->regions[id.index()];
  const Pass outer_pass = current.pass;
  const CellId outer_context = current.context;
  const bool repeats = ++current.loop_depth <= limits::kRepeatedLoopDepth && steps_ < limits::kCallSteps;
  for (const Pass pass : {Pass::First, Pass::Second, Pass::Exit}) {
    if (pass == Pass::Second && !repeats) continue;
    current.pass = pass;
    current.context = cells_.intern({.kind = CellKind::Context,
                                     .parent = outer_context,
                                     .other = cells_.constant(static_cast<int64_t>(pass)),
                                     .number = id.index()});
    run_blocks(region.first_block.index(), region.end_block.index(), id);
  }
  current.pending[region.first_block.index()].clear();
  current.pass = outer_pass;
  current.context = outer_context;
  --current.loop_depth;
}

void Explorer::run_block(const ir::Block& block, States states) {
  const ir::Function& function = *frame().code->function;
  const ir::Instruction* last = nullptr;
  for (uint32_t index = block.first_instruction; index < block.end_instruction; ++index) {
    const ir::Instruction& instruction = function.instructions[index];
    frame().site = {frame().code, &instruction};
    steps_ += static_cast<uint32_t>(states.size());
    if (instruction.op >= Op::Branch) {
      last = &instruction;
      break;
    }
    const auto keep = [&](State& state, Term result) {
      if (instruction.result && frame().last_uses[instruction.result.index] != nullptr)
        state.temporaries[{frame().cell, instruction.result.index}] = std::move(result);
    };
    if (instruction.op == Op::Exit && instruction.operand_count == 0) {
      for (State& state : std::exchange(states, {}))
        std::ranges::move(run_cleanups(std::move(state), instruction.range), std::back_inserter(states));
      continue;
    }
    if (!is_call(instruction.op)) {
      for (State& state : states)
        keep(state, evaluate(state, instruction, take_operands(state, instruction)));
      continue;
    }
    for (State& state : std::exchange(states, {})) {
      Terms inputs = take_operands(state, instruction);
      Outcome outcome = call(std::move(state), instruction, std::move(inputs));
      for (State& thrown : outcome.thrown) raise(block, std::move(thrown));
      for (State& returned : outcome.returned) {
        // `at(i)`, `front()` and `emplace_back()` stand for the element's place.
        const Api* api = program_.callee_of(instruction).api;
        keep(returned, {returned.read(cells_, result_),
                        api != nullptr && (api->effect == Effect::Element || api->effect == Effect::Append)});
        returned.contents.erase(result_);
        has_dropped_paths_ |= states.size() == limits::kStatesPerBlock;
        if (states.size() < limits::kStatesPerBlock) states.push_back(std::move(returned));
      }
    }
  }
  for (State& state : states) end_block(block, last, std::move(state));
}

void Explorer::end_block(const ir::Block& block, const ir::Instruction* last, State state) {
  if (last == nullptr) {
    if (block.next) add_state(frame().pending[block.next.index()], std::move(state), block.next.index());
    return;
  }
  const Terms inputs = take_operands(state, *last);
  const Targets value = inputs.empty() ? Targets{cells_.constant(0)} : value_of(state, inputs[0]);
  if (last->op == Op::Branch) {
    branch(block, *last, value, std::move(state));
  } else if (last->op == Op::Raise) {
    if (!inputs.empty()) state.thrown_at = frame().site;
    expose(state, value);
    raise(block, std::move(state));
  } else {
    state.contents[variable(frame().cell, UINT32_MAX)] = value;
    frame().exits.push_back({std::move(state), frame().site});
  }
}

void Explorer::branch(const ir::Block& block, const ir::Instruction& instruction, const Targets& test,
                      State state) {
  const CellId tested = cells_.subject_of_test(test[0]);
  if (cells_[tested].kind != CellKind::Constant)
    state.checks_a_call = cells_[tested].kind == CellKind::Status || cells_[tested].is_library_result;
  const auto take = [&](State taken, bool outcome) {
    // Of several alternatives one is enough, and any that is null holds nothing.
    bool is_possible = test.size() > 1 && outcome;
    const size_t failures = taken.failed.size();
    for (const CellId alternative : test.size() > 1 && outcome ? Targets() : test)
      is_possible |= taken.assume(cells_, alternative, outcome);
    if (cells_[tested].kind != CellKind::Constant) taken.finds_a_failure = taken.failed.size() > failures;
    const ir::BlockId target = outcome ? block.next : block.alternative;
    if (is_possible && target) add_state(frame().pending[target.index()], std::move(taken), target.index());
    return is_possible;
  };
  const Pass pass = instruction.as<ir::Test>() == ir::Test::LoopGoesOn ? frame().pass : Pass::Second;
  const bool went_on = pass != Pass::Exit && take(state, true);
  if (pass == Pass::First && went_on) return;
  // What an earlier loop's count implied must not keep this one from ending.
  if (pass == Pass::Exit) state.forget_facts_of(cells_, test[0]);
  take(std::move(state), false);
}

void Explorer::raise(const ir::Block& block, State state) {
  if (block.handler) {
    add_state(frame().pending[block.handler.index()], std::move(state), block.handler.index());
  } else {
    frame().exits.push_back({std::move(state), frame().site, true});
  }
}

void Explorer::add_state(States& states, State state, int64_t place) {
  const auto alike = std::ranges::find_if(
      states, [&](const State& other) { return other.holds_resources_like(cells_, state); });
  steps_ += static_cast<uint32_t>(state.contents.size() / 32);
  if (alike != states.end()) {
    alike->join(cells_, state,
                cells_.intern({.kind = CellKind::Context,
                               .parent = frame().context,
                               .other = cells_.constant(place),
                               .number = -1 - (alike - states.begin())}));
  } else if (states.size() < limits::kStatesPerBlock) {
    states.push_back(std::move(state));
  } else {
    has_dropped_paths_ = true;
  }
}

// After a jump out of their block, destructors wait for the end of the next one, which can only hide a leak.
Explorer::States Explorer::run_cleanups(State state, Range scope) {
  const auto is_due = [&](const Cleanup& cleanup) {
    return cleanup.frame == frame().cell && scope.contains(cleanup.instruction->range);
  };
  std::vector<Cleanup> due;
  std::ranges::copy_if(state.cleanups, std::back_inserter(due), is_due);
  std::erase_if(state.cleanups, is_due);
  States states;
  states.push_back(std::move(state));
  for (const Cleanup& cleanup : due) {
    frame().site = {frame().code, cleanup.instruction};
    for (State& next : std::exchange(states, {})) {
      const bool matters = holds_a_resource(next, {cleanup.object});
      Outcome outcome = matters ? call(std::move(next), *cleanup.instruction, {{{cleanup.object}}})
                                : returning(std::move(next), {});
      for (State& returned : outcome.returned) {
        returned.contents.erase(result_);
        add_state(states, std::move(returned), -1);
      }
    }
  }
  return states;
}

// Moves the frame's result to `result_`, and unbinds its variables.
void Explorer::close_frame(State& state, CellId frame) const {
  Targets result;
  std::erase_if(state.contents, [&](const auto& entry) {
    const Cell& place = cells_[entry.first];
    const bool is_own = place.kind == CellKind::Variable && place.parent == frame;
    if (is_own && place.number == UINT32_MAX) result = entry.second;
    // Unknown code may have taken what it holds.
    return is_own && !state.exposed.contains(entry.first);
  });
  std::erase_if(state.temporaries, [&](const auto& entry) { return entry.first.first == frame; });
  if (!result.empty()) state.contents[result_] = std::move(result);
}

}  // namespace torchleak::native
