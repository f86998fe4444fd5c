#include "analysis/native/survey.h"

#include <algorithm>

#include "analysis/native/explorer.h"
#include "core/parallel.h"

namespace torchleak::native {
namespace {

template <typename Item>
void append(std::vector<Item>& all, const std::vector<Item>& more) {
  all.insert(all.end(), more.begin(), more.end());
}

void explore_all(const std::vector<const Code*>& entries, const Program& program,
                 const torchleak::Models& models, unsigned jobs, Explorations& known, Survey& all) {
  for (const Code* entry : entries) known.try_emplace(entry);
  const auto still_holds = [&](const auto& followed) {
    return program.meaning_of(*followed.first) == followed.second;
  };
  parallel_for(entries.size(), jobs, [&](size_t index) {
    Exploration& last = known.at(entries[index]);
    if (!last.followed.empty() && std::ranges::all_of(last.followed, still_holds)) return;
    Explorer explorer(program, models);
    last = {.found = explorer.explore(*entries[index])};
    for (const Code* code : explorer.followed()) last.followed[code] = program.meaning_of(*code);
  });
  for (const Code* entry : entries) {
    const Survey& result = known.at(entry).found;
    append(all.losses, result.losses);
    append(all.unordered_frees, result.unordered_frees);
    append(all.cycles, result.cycles);
    append(all.member_releases, result.member_releases);
    append(all.abandoned, result.abandoned);
    all.frees_tensor_data |= result.frees_tensor_data;
  }
}

// Any other function gets no resource, and is explored only if it touches a member that stays open.
bool is_entry(const Code& code, const Program& program) {
  const Flags<Ability> abilities = program.abilities_of(code);
  const ir::Function& function = *code.function;
  if (program.summary_of(code).acquired != nullptr || abilities.has(Ability::UsesAutograd)) return true;
  if (function.kind == ir::FunctionKind::Destructor) return abilities.has(Ability::Releases);
  if (!abilities.has_any({Ability::Acquires, Ability::Releases})) return false;
  const Flow flow(code, program);
  return std::ranges::any_of(function.instructions, [&](const ir::Instruction& call) {
    const Callee callee = program.callee_of(call);
    if (callee.api != nullptr) return callee.api->effect == Effect::Release;
    if (callee.code == nullptr || !has_this(*callee.code->function) ||
        !program.abilities_of(*callee.code).has(Ability::Acquires))
      return false;
    // It may make an object, and never tear it down.
    const ir::Operand& object = function.operands_of(call)[0];
    return function.kind == ir::FunctionKind::Constructor ? is_this(function, object)
                                                          : flow.group_of(object.value).parameters.none();
  });
}

}  // namespace

Survey survey(const Program& program, const torchleak::Models& models, unsigned jobs, Explorations& known) {
  Survey all{.growing_tables = find_growing_tables(program)};
  std::vector<const Code*> entries;
  for (const Code& code : program.codes()) {
    if (is_entry(code, program)) entries.push_back(&code);
  }
  explore_all(entries, program, models, jobs, known, all);
  drop_released_members(program, all);

  // Any function that touches a member may pass its resource on, and so on for where that puts it.
  std::unordered_set<const Code*> explored(entries.begin(), entries.end());
  const auto touches_one = [&](const ir::Instruction& instruction) {
    return instruction.op == ir::Op::LoadField && all.open_fields.contains(instruction.name);
  };
  do {
    entries.clear();
    for (const Code& code : program.codes()) {
      if (std::ranges::any_of(code.function->instructions, touches_one) && explored.insert(&code).second)
        entries.push_back(&code);
    }
    explore_all(entries, program, models, jobs, known, all);
    drop_released_members(program, all);
  } while (!entries.empty());
  drop_doubtful_members(program, all);
  drop_what_python_returns(program, all);
  return all;
}

}  // namespace torchleak::native
