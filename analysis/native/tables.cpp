// How globals and members are used, which needs no paths.
#include <algorithm>

#include "analysis/native/survey.h"

namespace torchleak::native {
namespace {

using ir::Op;

bool has_effect(const Program& program, const ir::Instruction& call, Effect effect) {
  const Api* api = program.callee_of(call).api;
  return call.op == Op::CallMethod && api != nullptr && api->effect == effect;
}

const ir::Instruction* made_by(const ir::Function& function, const ir::Operand& operand, Op op) {
  const ir::Instruction* made = function.definition_of(operand.value);
  return made != nullptr && made->op == op ? made : nullptr;
}

// How one function uses the tables with static storage.
class TableUses {
 public:
  TableUses(const Code& code, const Program& program)
      : code_(code), function_(*code.function), program_(program), flow_(code, program) {}

  void collect(std::vector<std::pair<Symbol, GrowingTable>>& additions,
               std::unordered_set<Symbol>& bounded) const {
    bounded.insert(function_.lost_names.begin(), function_.lost_names.end());
    for (const ir::Instruction& user : function_.instructions) {
      const auto operands = function_.operands_of(user);
      for (size_t index = 0; index < operands.size(); ++index) {
        const ir::Instruction* table = made_by(function_, operands[index], Op::LoadGlobal);
        if (table == nullptr) continue;
        if (may_remove(user, index)) bounded.insert(last_part(table->name));
        const std::string what = index == 0 ? added_by(user, *table) : "";
        if (what.empty() || is_done_once(user) || follows_reuse(user, *table)) continue;
        additions.emplace_back(last_part(table->name), GrowingTable{{&code_, &user}, what});
        // A test of its size is a bound, or a once-only guard.
        if (is_size_tested(table->name)) bounded.insert(last_part(table->name));
      }
    }
  }

 private:
  bool is_method(const ir::Instruction& call, std::initializer_list<Effect> effects) const {
    return std::ranges::any_of(effects, [&](Effect effect) { return has_effect(program_, call, effect); });
  }

  // The table is the operand at `index`.
  bool may_remove(const ir::Instruction& user, size_t index) const {
    const auto operands = function_.operands_of(user);
    const bool initializes = user.op == Op::Store && operands[0].range == user.range;
    if (user.op == Op::Store) return index == 0 && !initializes;
    if (flow_.group_of(operands[index].value).is_released) return true;
    if (user.op == Op::LoadItem || is_method(user, {Effect::Element})) return is_emptied(user);
    return index > 0 || !is_method(user, {Effect::Append, Effect::Insert, Effect::Measure});
  }

  bool is_emptied(const ir::Instruction& element) const {
    const ir::Instruction* user = first_user_of(function_, element);
    if (user == nullptr) return false;
    if (user->op == Op::Call) return user->name.text().ends_with("move");
    if (user->op == Op::Unknown) return true;
    const auto operands = function_.operands_of(*user);
    if (user->op != Op::Store || operands[0].value != element.result) return false;
    const bool is_blank =
        operands[1].value.is_variable() && function_.variables[operands[1].value.index].empty();
    return is_blank || made_by(function_, operands[1], Op::Constant) != nullptr;
  }

  bool is_size_tested(Symbol table) const {
    return std::ranges::any_of(function_.instructions, [&](const ir::Instruction& call) {
      if (!is_method(call, {Effect::Measure}) ||
          name_behind(function_, function_.operands_of(call)[0]) != table)
        return false;
      const ir::Instruction* user = first_user_of(function_, call);
      return user != nullptr && (user->op == Op::Compare || user->op == Op::Not || user->op == Op::Branch);
    });
  }

  // It follows a test of a static or a member that the function sets.
  bool is_done_once(const ir::Instruction& addition) const {
    const auto is_set = [&](Symbol name) {
      return std::ranges::any_of(function_.instructions, [&](const ir::Instruction& store) {
        return store.op == Op::Store && name_behind(function_, function_.operands_of(store)[0]) == name &&
               made_by(function_, function_.operands_of(store)[1], Op::Constant) != nullptr &&
               store.range != function_.operands_of(store)[0].range;
      });
    };
    return std::ranges::any_of(function_.instructions, [&](const ir::Instruction& branch) {
      if (branch.op != Op::Branch || &branch > &addition) return false;
      const Symbol flag = name_behind(function_, function_.operands_of(branch)[0]);
      return !function_.operands_of(branch)[0].value.is_variable() && !flag.text().ends_with('>') &&
             !flag.empty() && is_set(flag);
    });
  }

  // A pool grows only when it has no entry to return.
  bool follows_reuse(const ir::Instruction& addition, const ir::Instruction& table) const {
    return std::ranges::any_of(function_.instructions, [&](const ir::Instruction& exit) {
      if (exit.op != Op::Return || &exit > &addition || exit.operand_count == 0) return false;
      const auto reads_it = [&](const ir::Instruction& load) {
        return &load < &exit && load.op == Op::LoadGlobal && load.name == table.name;
      };
      return std::ranges::any_of(function_.instructions, reads_it) &&
             &flow_.group_of(function_.operands_of(exit)[0].value) == &flow_.group_of(table.result);
    });
  }

  // What it adds for good, if anything.
  std::string added_by(const ir::Instruction& user, const ir::Instruction& table) const {
    const auto operands = function_.operands_of(user);
    const bool holds_tensors = table.as<ir::Holds>() == ir::Holds::Tensors;
    const std::string owner = table.as<ir::Holds>() == ir::Holds::SmartPointers ? owner_made() : "";
    if (is_method(user, {Effect::Append})) {
      if (holds_tensors) return "a tensor";
      return owner.empty() && operands.size() > 1 && is_unguarded({&code_, &user})
                 ? lent_resource(operands[1])
                 : owner;
    }
    const ir::Instruction* store = user.op == Op::LoadItem ? first_user_of(function_, user) : nullptr;
    const bool is_set =
        store != nullptr && store->op == Op::Store && function_.operands_of(*store)[0].value == user.result;
    if ((!is_set && !is_method(user, {Effect::Insert})) || operands.size() < 2) return "";
    // Any other map stops growing when its keys repeat.
    if (is_counted(operands[1])) return holds_tensors ? "a tensor" : owner;
    return is_callers_id(operands[1]) ? owner : "";
  }

  // An object that the function makes, and that acquires a resource.
  std::string owner_made() const {
    for (const ir::Instruction& made : function_.instructions) {
      const Symbol name = made.op == Op::Construct ? owner_part(made.name) : made.name;
      if (made.op != Op::Class && made.op != Op::Construct) continue;
      for (const Code* method : program_.methods_of(name)) {
        const Api* acquired = program_.summary_of(*method).acquired;
        if (method->function->kind == ir::FunctionKind::Constructor && acquired != nullptr &&
            acquired->kind != ResourceKind::HostMemory)
          return "an object with its " + acquired->what;
      }
    }
    return "";
  }

  // One that is only stored fills a pool, which is done once.
  std::string lent_resource(const ir::Operand& value) const {
    const Flow::Group& group = flow_.group_of(value.value);
    const auto wraps_it = [&](const ir::Instruction& call) {
      const Api* api = program_.callee_of(call).api;
      return api != nullptr && api->effect == Effect::Wrap && call.operand_count > 0 &&
             &flow_.group_of(function_.operands_of(call)[0].value) == &group;
    };
    const bool is_lent = group.is_returned || std::ranges::any_of(function_.instructions, wraps_it);
    return group.acquired != nullptr && is_lent ? "more " + group.acquired->what : "";
  }

  // The key comes from a static counter that the function raises.
  bool is_counted(const ir::Operand& key) const {
    return std::ranges::any_of(function_.instructions, [&](const ir::Instruction& step) {
      if (step.op != Op::Arithmetic || step.index != 1 || step.operand_count != 1) return false;
      const ir::Operand& counter = function_.operands_of(step)[0];
      const auto is_divided = [&](const ir::Instruction& other) {
        return other.op == Op::Arithmetic && other.operand_count == 2 &&
               &flow_.group_of(other.result) == &flow_.group_of(key.value);
      };
      return made_by(function_, counter, Op::LoadGlobal) != nullptr &&
             &flow_.group_of(counter.value) == &flow_.group_of(key.value) &&
             std::ranges::none_of(function_.instructions, is_divided);
    });
  }

  // The caller numbers its objects; a device or a stream has few values.
  bool is_callers_id(const ir::Operand& key) const {
    return key.value.is_variable() && key.value.index < function_.parameters.size() &&
           !says_any(function_.variables[key.value.index].text(), program_.names().device_words);
  }

  const Code& code_;
  const ir::Function& function_;
  const Program& program_;
  Flow flow_;
};

}  // namespace

std::vector<GrowingTable> find_growing_tables(const Program& program) {
  std::vector<std::pair<Symbol, GrowingTable>> additions;
  std::unordered_set<Symbol> bounded;
  for (const Code& code : program.codes()) TableUses(code, program).collect(additions, bounded);
  std::vector<GrowingTable> growing;
  for (auto& [name, table] : additions) {
    if (!bounded.contains(name)) growing.push_back(std::move(table));
  }
  return growing;
}

bool grows_on_demand(const ir::Function& function) {
  const auto name_of = [&](const ir::Operand& operand) {
    const ir::Instruction* load = function.definition_of(operand.value);
    return load != nullptr && (load->op == Op::LoadField || load->op == Op::LoadGlobal) ? load->name
                                                                                        : Symbol();
  };
  // The bound of a loop is no capacity.
  const auto ends_a_loop = [&](const ir::Instruction& test) {
    return std::ranges::any_of(function.instructions, [&](const ir::Instruction& branch) {
      return branch.op == Op::Branch && branch.as<ir::Test>() == ir::Test::LoopGoesOn &&
             branch.operand_count > 0 && function.operands_of(branch)[0].value == test.result;
    });
  };
  std::vector<Symbol> compared;
  for (const ir::Instruction& instruction : function.instructions) {
    const auto operands = function.operands_of(instruction);
    if (instruction.op == Op::Compare && instruction.as<ir::Comparison>() == ir::Comparison::Less &&
        !ends_a_loop(instruction))
      std::ranges::transform(operands, std::back_inserter(compared), name_of);
    if (instruction.op == Op::Store && !name_of(operands[0]).empty() &&
        std::ranges::count(compared, name_of(operands[0])) > 0)
      return true;
  }
  return false;
}

}  // namespace torchleak::native
