#include "analysis/python/machine/control_flow.h"

namespace torchleak {

using ir::Op;

namespace {

// A generator's consumer can leave its loop at any `yield`.
bool has_way_out(const ir::Function& function, const ir::Region& loop) {
  const auto blocks =
      std::span(function.blocks).first(loop.end_block.index()).subspan(loop.first_block.index());
  return std::ranges::any_of(blocks, [&](const ir::Block& block) {
    const Op last = block.end_instruction > block.first_instruction
                        ? function.instructions[block.end_instruction - 1].op
                        : Op::Unknown;
    return last == Op::Return || last == Op::Yield ||
           (last != Op::Branch && block.next && block.next >= loop.end_block);
  });
}

}  // namespace

void ControlFlow::run_frame(Frame& frame) {
  const ScopedValue in_frame(vm_.frame, &frame);
  const ScopedValue at_site(vm_.site, vm_.site);
  const ScopedValue in_scope(vm_.scope, vm_.scope);
  const bool gradients_before = vm_.gradients;
  frame.gradients_on_exit.reset();
  vm_.stack.push_back(&frame);
  run_blocks(0, static_cast<uint32_t>(frame.pending.size()), ir::RegionId(0));
  vm_.stack.pop_back();
  vm_.gradients = frame.gradients_on_exit.value_or(gradients_before);
}

void ControlFlow::run_blocks(uint32_t first, uint32_t end, ir::RegionId within) {
  const ir::Function& function = *vm_.frame->code->function;
  for (uint32_t index = first; index < end; ++index) {
    std::optional<FlowState>& pending = vm_.frame->pending[index];
    if (!pending) continue;
    const ir::Block& block = function.blocks[index];
    const ir::Region& region = function.regions[block.region.index()];
    if (region.kind == ir::RegionKind::Loop && region.first_block.index() == index &&
        block.region != within) {
      run_loop(block.region);
      index = region.end_block.index() - 1;
      continue;
    }
    vm_.frame->variables = std::move(pending->variables);
    vm_.gradients = pending->gradients;
    pending.reset();
    vm_.scope = scope_of(block.region);
    run_block(block);
  }
}

void ControlFlow::run_loop(ir::RegionId id) {
  const ir::Region& region = vm_.frame->code->function->regions[id.index()];
  std::optional<FlowState>& at_head = vm_.frame->pending[region.first_block.index()];
  vm_.scope = scope_of(region.parent);
  const bool can_be_left = has_way_out(*vm_.frame->code->function, region);
  const Scope loop{.has_way_out = can_be_left,
                   .is_endless = !can_be_left && !region.exit,
                   .location = {&vm_.frame->code->unit->source, region.range}};
  run_passes(loop, [&] {
    vm_.frame->scopes[id.index()] = vm_.scope;
    run_blocks(region.first_block.index(), region.end_block.index(), id);
    return at_head.has_value();
  });
  // The state of a loop that never ran would only blur that of one that did.
  if (at_head && region.exit) vm_.frame->pending[region.exit.index()] = std::move(at_head);
  at_head.reset();
}

void ControlFlow::run_passes(Scope loop, const std::function<bool()>& pass) {
  loop.kind = ScopeKind::Loop;
  const ScopeId id = vm_.open_scope(loop);
  const ScopedValue in_scope(vm_.scope, vm_.scope);
  const auto run_pass = [&](bool is_second) {
    vm_.loops.back().is_second_pass = is_second;
    const ScopeId scope =
        vm_.open_scope({.kind = ScopeKind::Pass, .is_second_pass = is_second, .parent = id});
    vm_.scope = scope;
    const bool goes_on = pass();
    timeline_[scope].end = ++vm_.time;
    return goes_on;
  };
  vm_.loops.push_back({.scope = id});
  const Accounts before = vm_.budget.accounts;
  const uint32_t spent_before = vm_.budget.spent;
  const size_t backward_passes_before = run_.backward_passes.size();
  if (run_pass(false)) {
    const LoopState& state = vm_.loops.back();
    if (state.has_one_known_element && run_.backward_passes.size() == backward_passes_before)
      timeline_[id].reason = RepeatReason::Structure;
    const bool trains =
        run_.backward_passes.size() > backward_passes_before && timeline_[id].reason == RepeatReason::Visible;
    const bool is_wanted =
        state.has_unvisited_elements || trains ||
        (timeline_[id].reason != RepeatReason::Structure && vm_.leaves_something_behind(state));
    const auto nested = static_cast<size_t>(std::ranges::count_if(vm_.loops, &LoopState::is_second_pass));
    const bool is_driver = timeline_[id].reason > RepeatReason::Visible || trains;
    // Second passes multiply when they nest. Those of loops that train or drive the entry come first.
    // The entry's own training loop goes on with summaries alone, whatever its calls have used up.
    const bool is_own_training = trains && vm_.frame != nullptr && vm_.frame->code == run_.entry.code;
    const bool is_affordable =
        is_driver ? vm_.budget.total < (is_own_training ? limits::kLastStep : limits::kTotalSteps)
                  : vm_.budget.is_below_ceiling();
    if (is_wanted && (nested > limits::kNestedSecondPasses || !is_affordable)) {
      if (is_driver || vm_.leaves_something_behind(state)) vm_.record_cut(Limit::LoopPasses);
    } else if (is_wanted) {
      // Both passes get the same allowance, so that they follow the same calls.
      const ScopedValue same_accounts(vm_.budget.accounts, before);
      if (is_driver) vm_.budget.spent = spent_before;
      run_pass(true);
    }
  }
  vm_.loops.pop_back();
  timeline_[id].end = ++vm_.time;
}

void ControlFlow::run_block(const ir::Block& block) {
  Frame& frame = *vm_.frame;
  const ir::Function& function = *frame.code->function;
  const ir::Instruction* last = nullptr;
  std::vector<Value>& inputs = frame.inputs;
  inputs.clear();
  const bool is_top_level = frame.code == vm_.running_module();
  for (uint32_t index = block.first_instruction; index < block.end_instruction; ++index) {
    const ir::Instruction& instruction = function.instructions[index];
    if (is_top_level && language_.defers(instruction)) continue;
    vm_.site = {frame.code, &instruction};
    read_operands(instruction);
    if (instruction.op >= Op::Branch) {
      last = &instruction;
    } else if (instruction.result.is_variable()) {
      language_.assign(instruction, inputs.empty() ? Value() : inputs.front());
    } else {
      const Value result = language_.evaluate(instruction, inputs);
      if (instruction.result) frame.temporaries[instruction.result.index] = result;
    }
  }
  end_block(block, last, inputs);
}

void ControlFlow::read_operands(const ir::Instruction& instruction) {
  Frame& frame = *vm_.frame;
  frame.inputs.clear();
  for (const ir::Operand& operand : frame.code->function->operands_of(instruction)) {
    const auto& registers = operand.value.is_variable() ? frame.variables : frame.temporaries;
    Value& input = operand.value ? frame.inputs.emplace_back(registers[operand.value.index])
                                 : frame.inputs.emplace_back();
    if (input.empty()) input = vm_.unknown();
    for (const ObjectId id : input) heap_[id].last_use = vm_.time;
    if (input.size() > 1 && heap_.any(input, &Object::is_plain)) {
      for (const ObjectId id : input) {
        if (heap_[id].may_be_tensor()) heap_[id].traits.add(Trait::MaybeNumber);
      }
    }
    if (!input.is_complete() && heap_.any_is(input, ObjectKind::Tensor)) vm_.record_cut(Limit::Alternatives);
  }
  ++vm_.budget.total;
}

void ControlFlow::end_block(const ir::Block& block, const ir::Instruction* last, Inputs inputs) {
  if (block.handler) {
    // Unwinding leaves any `no_grad` block on the way.
    std::optional<FlowState>& handler = vm_.frame->pending[block.handler.index()];
    const bool gradients = vm_.gradients || (handler && handler->gradients);
    flow_to(block.handler, {vm_.frame->variables, vm_.gradients});
    if (handler) handler->gradients = gradients;
  }
  if (last == nullptr) {
    flow_to(block.next, {std::move(vm_.frame->variables), vm_.gradients});
  } else if (last->op == Op::Branch) {
    branch(block, *last, inputs);
  } else if (last->op == Op::Yield) {
    yield(block, inputs);
  } else if (last->op == Op::Return) {
    vm_.frame->last_return = last;
    leave(inputs.empty() ? Value(vm_.none()) : inputs.front());
  }
}

void ControlFlow::branch(const ir::Block& block, const ir::Instruction& instruction, Inputs inputs) {
  const std::optional<bool> outcome = inputs.empty() ? std::nullopt : language_.truth(inputs.front());
  Refinement refinement;
  if (!inputs.empty()) {
    const ir::Register tested = vm_.frame->code->function->operands_of(instruction).front().value;
    if (tested == vm_.frame->refinement.test) refinement = vm_.frame->refinement;
    if (tested.is_variable()) {
      refinement = {
          .variable = tested,
          .if_true = inputs.front().where([&](ObjectId id) { return language_.truth(id) != false; }),
          .if_false = inputs.front().where([&](ObjectId id) { return language_.truth(id) != true; })};
    }
  }
  const auto take = [&](ir::BlockId target, std::vector<Value> variables, const Value& refined) {
    if (refinement.variable) variables[refinement.variable.index] = refined;
    flow_to(target, {std::move(variables), vm_.gradients});
  };
  if (outcome != false) take(block.next, vm_.frame->variables, refinement.if_true);
  if (outcome != true) take(block.alternative, std::move(vm_.frame->variables), refinement.if_false);
}

void ControlFlow::yield(const ir::Block& block, Inputs inputs) {
  const Value value = inputs.empty() ? Value(vm_.none()) : inputs.front();
  if (vm_.frame->suspends) {
    leave(value);
    vm_.frame->suspended.emplace_back(block.next, FlowState{std::move(vm_.frame->variables), vm_.gradients});
    return;
  }
  // Other generators are run to their end at once. Their elements never coexist, so nothing grows.
  const bool is_delegated = !inputs.empty() && vm_.site.operands().front().spread != ir::Spread::None;
  vm_.link_all(vm_.frame->yielded, EdgeKind::Element, is_delegated ? language_.element(value, 0) : value);
  if (is_delegated) vm_.link_all(vm_.frame->yielded, EdgeKind::Element, language_.element(value, 1));
  // Each pass of the consuming loop needs an element of its own.
  if (heap_.any(value, &Object::is_tensor_like) || heap_.any_is(value, ObjectKind::Tuple))
    vm_.note_lasting_change(vm_.frame->scopes[0], value, true);
  flow_to(block.next, {std::move(vm_.frame->variables), vm_.gradients});
}

void ControlFlow::leave(const Value& result) {
  vm_.frame->result.add(result);
  // The caller may do anything with a result that is one alternative too many.
  for (const ObjectId id : result) {
    if (!vm_.frame->result.contains(id) && heap_[id].is_tracked())
      vm_.link(vm_.unknown(), EdgeKind::Feeds, id);
  }
  vm_.frame->gradients_on_exit = vm_.frame->gradients_on_exit.value_or(true) && vm_.gradients;
  for (const ObjectId id : result) {
    if (heap_[id].has(Trait::Watched)) vm_.record(EventKind::Returned, id);
    if (heap_[id].kind != ObjectKind::Tuple) continue;
    for (const EdgeId edge : heap_.out_of(id)) {
      if (heap_[heap_[edge].to].has(Trait::Watched)) vm_.record(EventKind::Returned, heap_[edge].to);
    }
  }
}

void ControlFlow::flow_to(ir::BlockId target, FlowState state) {
  if (!target) return;
  std::optional<FlowState>& joined = vm_.frame->pending[target.index()];
  if (!joined) {
    joined = std::move(state);
    return;
  }
  joined->gradients &= state.gradients;
  for (size_t index = 0; index < state.variables.size(); ++index) {
    Value& variable = joined->variables[index];
    if (variable == state.variables[index]) continue;
    variable.add(state.variables[index]);
    variable = vm_.prefer_detached(variable);
  }
}

ScopeId ControlFlow::scope_of(ir::RegionId id) {
  const std::vector<ir::Region>& regions = vm_.frame->code->function->regions;
  const ir::Region& region = regions[id.index()];
  const ScopeId latest = vm_.frame->scopes[id.index()];
  if (region.kind == ir::RegionKind::Body) return latest;
  if (region.kind == ir::RegionKind::Loop) return latest ? latest : scope_of(region.parent);
  const ScopeId parent = scope_of(region.parent);
  if (latest && timeline_[latest].parent == parent) return latest;

  Scope scope{.kind = ScopeKind::Cleanup, .parent = parent};
  if (!region.range.empty()) scope.location = {&vm_.frame->code->unit->source, region.range};
  const ScopeId partner = region.partner ? vm_.frame->scopes[region.partner.index()] : ScopeId();
  if (partner && timeline_[partner].parent == parent) scope.partner = partner;
  bool is_conditional = region.kind == ir::RegionKind::Handler;
  if (region.kind == ir::RegionKind::Handler) scope.kind = ScopeKind::Handler;
  if (region.kind == ir::RegionKind::Guarded) scope.kind = ScopeKind::Guarded;
  if (region.kind == ir::RegionKind::Arm) {
    scope.kind = ScopeKind::Arm;
    const ir::BlockId other = region.partner ? regions[region.partner.index()].first_block : region.end_block;
    is_conditional = scope.partner || vm_.frame->pending[other.index()].has_value();
  }
  const ScopeId opened = vm_.open_scope(scope, is_conditional);
  if (scope.partner) timeline_[scope.partner].partner = opened;
  return vm_.frame->scopes[id.index()] = opened;
}

}  // namespace torchleak
