// Following a function's control-flow graph: joins, branches, and the two passes of a loop.
#include "analysis/python/semantics/interpreter.h"

namespace torchleak {

using ir::Op;

void Interpreter::run_frame(Frame& frame) {
  const ScopedValue in_frame(frame_, &frame);
  const ScopedValue at_site(site_, site_);
  const ScopedValue in_scope(scope_, scope_);
  const bool gradients_before = gradients_;
  frame.gradients_on_exit.reset();
  stack_.push_back(&frame);
  run_blocks(0, static_cast<uint32_t>(frame.pending.size()), ir::RegionId(0));
  stack_.pop_back();
  gradients_ = frame.gradients_on_exit.value_or(gradients_before);
}

void Interpreter::run_blocks(uint32_t first, uint32_t end, ir::RegionId within) {
  const ir::Function& function = *frame_->code->function;
  for (uint32_t index = first; index < end; ++index) {
    std::optional<FlowState>& pending = frame_->pending[index];
    if (!pending) continue;
    const ir::Block& block = function.blocks[index];
    const ir::Region& region = function.regions[block.region.index()];
    if (region.kind == ir::RegionKind::Loop && region.first_block.index() == index &&
        block.region != within) {
      run_loop(block.region);
      index = region.end_block.index() - 1;
      continue;
    }
    frame_->variables = std::move(pending->variables);
    gradients_ = pending->gradients;
    pending.reset();
    scope_ = scope_of(block.region);
    run_block(block);
  }
}

void Interpreter::run_loop(ir::RegionId id) {
  const ir::Region& region = frame_->code->function->regions[id.index()];
  std::optional<FlowState>& at_head = frame_->pending[region.first_block.index()];
  scope_ = scope_of(region.parent);
  run_passes({.location = {&frame_->code->unit->source, region.range}}, [&] {
    frame_->scopes[id.index()] = scope_;
    run_blocks(region.first_block.index(), region.end_block.index(), id);
    return at_head.has_value();
  });
  // The state of a loop that never ran would only blur that of one that did.
  if (at_head && region.exit) frame_->pending[region.exit.index()] = std::move(at_head);
  at_head.reset();
}

void Interpreter::run_passes(Scope loop, const std::function<bool()>& pass) {
  loop.kind = ScopeKind::Loop;
  const ScopeId id = open_scope(loop);
  const ScopedValue in_scope(scope_, scope_);
  const auto run_pass = [&](bool is_second) {
    loops_.back().is_second_pass = is_second;
    const ScopeId scope = open_scope({.kind = ScopeKind::Pass, .is_second_pass = is_second, .parent = id});
    scope_ = scope;
    const bool goes_on = pass();
    timeline_[scope].end = ++time_;
    return goes_on;
  };
  loops_.push_back({.scope = id});
  const uint32_t steps_before = steps_;
  const size_t backward_passes_before = run_.backward_passes.size();
  if (run_pass(false)) {
    const LoopState state = loops_.back();
    if (state.has_one_known_element && run_.backward_passes.size() == backward_passes_before)
      timeline_[id].reason = RepeatReason::Structure;
    const bool trains =
        run_.backward_passes.size() > backward_passes_before && timeline_[id].reason == RepeatReason::Visible;
    const bool is_wanted = state.has_unvisited_elements || trains ||
                           (state.needs_second_pass && timeline_[id].reason != RepeatReason::Structure);
    const auto nested = static_cast<size_t>(std::ranges::count_if(loops_, &LoopState::is_second_pass));
    // Second passes multiply when they nest. Those of loops that train or drive the entry come first.
    const bool is_driver = timeline_[id].reason > RepeatReason::Visible || trains;
    const bool is_affordable = total_steps_ < (is_driver ? limits::kTotalSteps : 3 * entry_steps_);
    if (is_wanted && nested <= limits::kNestedSecondPasses && is_affordable) {
      // Both passes get the same allowance, so that they follow the same calls.
      const uint32_t steps_after_first = std::exchange(steps_, steps_before);
      run_pass(true);
      steps_ = std::max(steps_, steps_after_first);
    }
  }
  loops_.pop_back();
  timeline_[id].end = ++time_;
}

void Interpreter::run_block(const ir::Block& block) {
  Frame& frame = *frame_;
  const ir::Function& function = *frame.code->function;
  const ir::Instruction* last = nullptr;
  std::vector<Value>& inputs = frame.inputs;
  inputs.clear();
  for (uint32_t index = block.first_instruction; index < block.end_instruction; ++index) {
    const ir::Instruction& instruction = function.instructions[index];
    if (frame.code == running_module_ && is_lazy_import(instruction)) {
      if (instruction.op == Op::StoreGlobal) import_if_rebound(instruction);
      continue;
    }
    steps_ += step_cost_;
    total_steps_ += step_cost_;
    site_ = {frame.code, &instruction};
    inputs.clear();
    for (const ir::Operand& operand : function.operands_of(instruction)) {
      const auto& registers = operand.value.is_variable() ? frame.variables : frame.temporaries;
      Value& input = inputs.emplace_back(operand.value ? registers[operand.value.index] : Value());
      if (input.empty()) input = unknown();
      for (const ObjectId id : input) heap_[id].last_use = time_;
    }
    if (instruction.op >= Op::Branch) {
      last = &instruction;
    } else if (instruction.result.is_variable()) {
      assign(instruction, inputs.empty() ? Value() : inputs.front());
    } else {
      const Value result = evaluate(instruction, inputs);
      if (instruction.result) frame.temporaries[instruction.result.index] = result;
    }
  }
  end_block(block, last, inputs);
}

// A script pays only for the imported names that it uses.
bool Interpreter::is_lazy_import(const ir::Instruction& instruction) const {
  if (instruction.op == Op::Import) return true;
  if (instruction.op != Op::LoadField && instruction.op != Op::StoreGlobal) return false;
  const ir::Function& function = *frame_->code->function;
  const auto operands = function.operands_of(instruction);
  const ir::Instruction* source = operands.empty() ? nullptr : function.definition_of(operands[0].value);
  return source != nullptr && is_lazy_import(*source);
}

void Interpreter::end_block(const ir::Block& block, const ir::Instruction* last, Inputs inputs) {
  if (block.handler) {
    // Unwinding leaves any `no_grad` block on the way.
    std::optional<FlowState>& handler = frame_->pending[block.handler.index()];
    const bool gradients = gradients_ || (handler && handler->gradients);
    flow_to(block.handler, {frame_->variables, gradients_});
    if (handler) handler->gradients = gradients;
  }
  if (last == nullptr) {
    flow_to(block.next, {std::move(frame_->variables), gradients_});
  } else if (last->op == Op::Branch) {
    branch(block, *last, inputs);
  } else if (last->op == Op::Yield) {
    yield(block, inputs);
  } else if (last->op == Op::Return) {
    leave(inputs.empty() ? Value(none()) : inputs.front());
  }
}

void Interpreter::branch(const ir::Block& block, const ir::Instruction& instruction, Inputs inputs) {
  const std::optional<bool> outcome = inputs.empty() ? std::nullopt : truth(inputs.front());
  Refinement refinement;
  if (!inputs.empty()) {
    const ir::Register tested = frame_->code->function->operands_of(instruction).front().value;
    if (tested == frame_->refinement.test) refinement = frame_->refinement;
    if (tested.is_variable()) {
      refinement = {.variable = tested,
                    .if_true = inputs.front().where([&](ObjectId id) { return truth(id) != false; }),
                    .if_false = inputs.front().where([&](ObjectId id) { return truth(id) != true; })};
    }
  }
  const auto take = [&](ir::BlockId target, std::vector<Value> variables, const Value& refined) {
    if (refinement.variable) variables[refinement.variable.index] = refined;
    flow_to(target, {std::move(variables), gradients_});
  };
  if (outcome != false) take(block.next, frame_->variables, refinement.if_true);
  if (outcome != true) take(block.alternative, std::move(frame_->variables), refinement.if_false);
}

void Interpreter::yield(const ir::Block& block, Inputs inputs) {
  const Value value = inputs.empty() ? Value(none()) : inputs.front();
  if (frame_->suspends) {
    leave(value);
    frame_->suspended.emplace_back(block.next, FlowState{std::move(frame_->variables), gradients_});
    return;
  }
  // Other generators are run to their end at once. Their elements never coexist, so nothing grows.
  const bool is_delegated = !inputs.empty() && site_.operands().front().spread != ir::Spread::None;
  link_all(frame_->yielded, EdgeKind::Element, is_delegated ? element(value, 0) : value);
  if (is_delegated) link_all(frame_->yielded, EdgeKind::Element, element(value, 1));
  // Each pass of the consuming loop needs an element of its own.
  if (any(value, &Object::is_tensor_like) || any_is(value, ObjectKind::Tuple))
    note_lasting_change(frame_->scopes[0]);
  flow_to(block.next, {std::move(frame_->variables), gradients_});
}

void Interpreter::leave(const Value& result) {
  frame_->result.add(result);
  frame_->gradients_on_exit = frame_->gradients_on_exit.value_or(true) && gradients_;
  for (const ObjectId id : result) {
    if (heap_[id].has(Trait::Watched)) record(EventKind::Returned, id);
    if (heap_[id].kind != ObjectKind::Tuple) continue;
    for (const EdgeId edge : heap_.out_of(id)) {
      if (heap_[heap_[edge].to].has(Trait::Watched)) record(EventKind::Returned, heap_[edge].to);
    }
  }
}

void Interpreter::flow_to(ir::BlockId target, FlowState state) {
  if (!target) return;
  std::optional<FlowState>& joined = frame_->pending[target.index()];
  if (!joined) {
    joined = std::move(state);
    return;
  }
  joined->gradients &= state.gradients;
  for (size_t index = 0; index < state.variables.size(); ++index) {
    Value& variable = joined->variables[index];
    if (variable == state.variables[index]) continue;
    variable.add(state.variables[index]);
    variable = prefer_detached(variable);
  }
}

ScopeId Interpreter::scope_of(ir::RegionId id) {
  const std::vector<ir::Region>& regions = frame_->code->function->regions;
  const ir::Region& region = regions[id.index()];
  const ScopeId latest = frame_->scopes[id.index()];
  if (region.kind == ir::RegionKind::Body) return latest;
  if (region.kind == ir::RegionKind::Loop) return latest ? latest : scope_of(region.parent);
  const ScopeId parent = scope_of(region.parent);
  if (latest && timeline_[latest].parent == parent) return latest;

  Scope scope{.kind = ScopeKind::Cleanup, .parent = parent};
  if (!region.range.empty()) scope.location = {&frame_->code->unit->source, region.range};
  const ScopeId partner = region.partner ? frame_->scopes[region.partner.index()] : ScopeId();
  if (partner && timeline_[partner].parent == parent) scope.partner = partner;
  bool is_conditional = region.kind == ir::RegionKind::Handler;
  if (region.kind == ir::RegionKind::Handler) scope.kind = ScopeKind::Handler;
  if (region.kind == ir::RegionKind::Guarded) scope.kind = ScopeKind::Guarded;
  if (region.kind == ir::RegionKind::Arm) {
    scope.kind = ScopeKind::Arm;
    const ir::BlockId other = region.partner ? regions[region.partner.index()].first_block : region.end_block;
    is_conditional = scope.partner || frame_->pending[other.index()].has_value();
  }
  const ScopeId opened = open_scope(scope, is_conditional);
  if (scope.partner) timeline_[scope.partner].partner = opened;
  return frame_->scopes[id.index()] = opened;
}

}  // namespace torchleak
