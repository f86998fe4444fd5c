// What the calls in the parsed code say is to be parsed.
#include "app/native/demand/demand.h"

namespace torchleak {
namespace {

using ir::Op;
using native::Ability;
using native::last_part;
using native::owner_part;

// How many calls away a helper that throws or releases is looked for.
constexpr int kMaxHelperDepth = 2;

bool refers_to_a_function(const ir::Instruction& instruction) {
  const bool names_one = native::names_a_callee(instruction) || instruction.op == Op::Class ||
                         (instruction.op == Op::Closure && !instruction.name.empty());
  return names_one && !instruction.name.text().starts_with("std::") &&
         instruction.as<ir::Dispatch>() != ir::Dispatch::Kernel;
}

// Calls `visit` for each function that the instruction may run and that has been parsed.
void for_each_target(const Code& caller, const ir::Instruction& call, const native::Program& program,
                     const std::function<void(const Code&)>& visit) {
  const Code* code = program.callee_of(call).code;
  if (call.op == Op::Closure)
    code = call.name.empty() ? &program.lambda(caller, call.index) : program.find(caller, call, 0).code;
  if (code != nullptr) visit(*code);
  for (const Code* overrider : program.overriders_for(call)) visit(*overrider);
}

bool has_a_model(const ir::Instruction& call, const native::Program& program) {
  const native::Api* api = program.callee_of(call).api;
  // A pattern gives way to a definition.
  return api != nullptr && !api->is_inferred && api->effect != native::Effect::MayRelease &&
         (call.op == Op::CallMethod || program.models().exact(call.name) != nullptr);
}

// How a function comes to matter to a resource.
struct Involvement {
  native::Parameters carried;
  // The calls between it and a function that acquires or releases.
  int depth = INT32_MAX;
};

}  // namespace

void NativeDemand::add_needs_of(const native::Program& program, const FileOf& file_of) {
  want_allocators(program, file_of);
  want_what_is_called(program, file_of, want_receivers(program, file_of));
}

// Down from the named files, to what may hand them a resource.
void NativeDemand::want_allocators(const native::Program& program, const FileOf& file_of) {
  std::vector<std::pair<const Code*, int>> waiting;
  std::vector<bool> is_seen(program.codes().size());
  const auto add = [&](const Code& code, int depth) {
    if (!is_seen[code.index] && depth < kMaxAllocatorDepth) waiting.emplace_back(&code, depth);
    is_seen[code.index] = true;
  };
  for (const Code& code : program.codes()) {
    if (is_at_stake(code, file_of)) add(code, 0);
  }
  for (size_t next = 0; next < waiting.size(); ++next) {
    const auto [code, depth] = waiting[next];
    const ir::Function& function = *code->function;
    const native::Flow flow(*code, program);
    const native::Parameters outputs = native::fillable_parameters(function);
    for (const ir::Instruction& call : function.instructions) {
      // Further down, only what comes back up matters.
      const auto comes_back = [&](ir::Register value) {
        const native::Flow::Group& group = flow.group_of(value);
        return group.is_returned || (group.parameters & outputs).any();
      };
      const bool matters = depth == 0 || comes_back(call.result) ||
                           std::ranges::any_of(function.operands_of(call), comes_back, &ir::Operand::value);
      if (!matters || has_a_model(call, program)) continue;
      if (refers_to_a_function(call))
        want_callee(call, file_of(*code), [&, depth = depth](DefinitionId id) {
          return may_acquire_elsewhere_[id].value_or(kMaxAllocatorDepth) + depth < kMaxAllocatorDepth;
        });
      for_each_target(*code, call, program,
                      [&, depth = depth](const Code& callee) { add(callee, depth + 1); });
    }
  }
}

// Up from the named files, to whoever they hand a resource to.
NativeDemand::Codes NativeDemand::want_receivers(const native::Program& program, const FileOf& file_of) {
  std::unordered_set<Symbol> givers;
  const auto calls_a_giver = [&](const ir::Instruction& call) {
    return native::names_a_callee(call) && givers.contains(last_part(call.name));
  };
  std::vector<const Code*> waiting;
  for (const Code& code : program.codes()) {
    if (program.hands_out(code) && code.function->kind != ir::FunctionKind::Lambda &&
        code.unit->role != Role::Test)
      waiting.push_back(&code);
  }
  const auto is_handled = [&](const Code* code) {
    const ir::Function& function = *code->function;
    if (!files_[file_of(*code)].is_named && std::ranges::none_of(function.instructions, calls_a_giver))
      return false;
    givers.insert(function.name);
    if (native::has_this(function)) {
      want_callers_of(function);
    } else if (!program.runs_once(*code)) {
      want_mentions(function.name.text());
    }
    return true;
  };
  while (std::erase_if(waiting, is_handled) > 0) continue;
  Codes receivers;
  for (const Code& code : program.codes()) {
    if (std::ranges::any_of(code.function->instructions, calls_a_giver)) receivers.insert(&code);
  }
  return receivers;
}

// All that is given a resource or its status, and the helpers nearby that may release or throw.
void NativeDemand::want_what_is_called(const native::Program& program, const FileOf& file_of,
                                       const Codes& receivers) {
  std::vector<Involvement> involved(program.codes().size());
  std::vector<const Code*> waiting;
  for (const Code& code : program.codes()) {
    const ir::Function& function = *code.function;
    const bool matters = is_at_stake(code, file_of) || program.hands_out(code) || receivers.contains(&code);
    const bool acquires = matters && program.summary_of(code).acquired != nullptr;
    const bool tears_down = matters && function.kind == ir::FunctionKind::Destructor;
    if (acquires && native::has_this(function))
      want_teardown_of(last_part(owner_part(function.qualified_name)).text());
    if (!acquires && !tears_down && !program.abilities_of(code).has(Ability::UsesAutograd) &&
        !touches_an_open_field(function))
      continue;
    involved[code.index].depth = acquires || tears_down ? 0 : kMaxHelperDepth;
    waiting.push_back(&code);
  }
  for (size_t next = 0; next < waiting.size(); ++next) {
    const Code& code = *waiting[next];
    const ir::Function& function = *code.function;
    const Involvement own = involved[code.index];
    const native::Flow flow(code, program);
    std::unordered_set<const native::Flow::Group*> open;
    for (const ir::Instruction& load : function.instructions) {
      if (is_open(load)) open.insert(&flow.group_of(load.result));
    }
    const bool fills_this = native::has_this(function) && program.summary_of(code).acquired != nullptr;
    for (const ir::Instruction& call : function.instructions) {
      if (has_a_model(call, program) || (call.op != Op::Closure && !refers_to_a_function(call))) continue;
      native::Parameters carried;
      const auto operands = function.operands_of(call);
      for (size_t index = 0; index < std::min(operands.size(), carried.size()); ++index) {
        const native::Flow::Group& group = flow.group_of(operands[index].value);
        carried[index] = group.acquired != nullptr || group.is_status ||
                         (group.parameters & own.carried).any() || open.contains(&group) ||
                         (fills_this && native::is_this(function, operands[index]));
      }
      const bool is_near = own.depth < kMaxHelperDepth;
      if (!carried.any() && !is_near) continue;
      const Test is_helper = [&](DefinitionId id) { return may_release_[id] || may_leave_[id]; };
      if (refers_to_a_function(call)) want_callee(call, file_of(code), carried.any() ? Test() : is_helper);
      for_each_target(code, call, program, [&](const Code& callee) {
        Involvement& known = involved[callee.index];
        const bool is_lambda = callee.function->kind == ir::FunctionKind::Lambda;
        const Involvement more{
            known.carried | (is_lambda && carried.any() ? native::Parameters().set() : carried),
            std::min(known.depth, is_lambda ? own.depth : std::min(own.depth + 1, kMaxHelperDepth))};
        if (more.carried != known.carried || more.depth != known.depth) waiting.push_back(&callee);
        known = more;
      });
    }
  }
}

}  // namespace torchleak
