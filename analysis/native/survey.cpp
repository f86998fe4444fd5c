#include "analysis/native/survey.h"

#include <algorithm>

#include "analysis/native/explorer.h"
#include "core/parallel.h"

namespace torchleak::native {
namespace {

template <typename Item>
void append(std::vector<Item>& all, std::vector<Item>& more) {
  std::ranges::move(more, std::back_inserter(all));
}

void explore_all(const std::vector<const Code*>& entries, const Program& program,
                 const torchleak::Models& models, unsigned jobs, Survey& all) {
  std::vector<Survey> results(entries.size());
  parallel_for(entries.size(), jobs,
               [&](size_t index) { results[index] = Explorer(program, models).explore(*entries[index]); });
  for (Survey& result : results) {
    append(all.losses, result.losses);
    append(all.unordered_frees, result.unordered_frees);
    append(all.cycles, result.cycles);
    append(all.member_releases, result.member_releases);
    append(all.abandoned, result.abandoned);
    all.frees_tensor_data |= result.frees_tensor_data;
  }
}

Symbol field_of(Symbol key) { return Symbol(key.text().substr(0, key.text().find('['))); }

Symbol class_of(const Loss& loss) {
  return owner_part(loss.acquisition.calls.front().code->function->qualified_name);
}

void drop_released_members(const Program& program, Survey& all) {
  std::vector<MemberUse> acquired;
  for (const Loss& loss : all.losses) {
    if (loss.way == Way::Member) acquired.push_back({loss.holder, class_of(loss)});
  }
  // A class that fills a member of that name itself is releasing its own, not an inherited one.
  const auto has_its_own = [&](const MemberUse& release) {
    return std::ranges::any_of(
        acquired, [&](const MemberUse& use) { return use.key == release.key && use.owner == release.owner; });
  };
  const auto is_released = [&](Loss& loss) {
    const bool is_used = program.is_mentioned(*loss.acquisition.calls.front().code);
    for (const MemberUse& release : all.member_releases) {
      if (std::ranges::count(loss.keys, release.key) == 0 ||
          (release.owner != class_of(loss) && has_its_own(release)))
        continue;
      // Where nothing uses the class, its users are elsewhere and may well call the teardown.
      if (!is_used || release.entry->function->kind != ir::FunctionKind::Method ||
          program.is_mentioned(*release.entry))
        return true;
      loss.unused_teardown = release.entry;
    }
    return false;
  };
  for (Loss& loss : std::exchange(all.losses, {})) {
    if (loss.way != Way::Member || !is_released(loss)) all.losses.push_back(std::move(loss));
  }
}

// A release that recovery dropped, or that lies in a function that was given up on, may be of any member it
// names.
void drop_doubtful_members(const Program& program, const Models& models, Survey& all) {
  std::unordered_set<Symbol> names;
  for (const Unit* unit : program.units()) {
    for (const ir::LostCall& call : unit->ir.lost_calls) {
      const Api* api =
          models.exact(call.callee) != nullptr ? models.exact(call.callee) : models.matching(call.callee);
      if (api != nullptr && (api->effect == Effect::Release || api->effect == Effect::MayRelease))
        names.insert(call.argument_names.begin(), call.argument_names.end());
    }
  }
  for (const Code& code : program.codes()) {
    const bool is_abandoned = std::ranges::count(all.abandoned, &code) > 0;
    if (code.function->kind == ir::FunctionKind::Destructor)
      names.insert(code.function->lost_names.begin(), code.function->lost_names.end());
    for (const ir::Instruction& instruction : code.function->instructions) {
      if (is_abandoned && instruction.op == ir::Op::LoadField) names.insert(instruction.name);
    }
  }
  std::erase_if(all.losses, [&](const Loss& loss) {
    return std::ranges::any_of(loss.keys, [&](Symbol key) { return names.contains(field_of(key)); });
  });
}

}  // namespace

Survey survey(const Program& program, const torchleak::Models& models, unsigned jobs) {
  const auto is_entry = [&](const Code& code) {
    return program.abilities_of(code).has_any({Ability::Acquires, Ability::Releases, Ability::UsesAutograd});
  };
  Survey all{.growing_tables = find_growing_tables(program)};
  std::vector<const Code*> entries;
  for (const Code& code : program.codes()) {
    if (is_entry(code)) entries.push_back(&code);
  }
  explore_all(entries, program, models, jobs, all);
  drop_released_members(program, all);

  // Any function that touches a member may pass its resource on.
  std::unordered_set<Symbol> unreleased;
  for (const Loss& loss : all.losses) {
    for (const Symbol key : loss.keys) unreleased.insert(field_of(key));
  }
  const auto touches_one = [&](const ir::Instruction& instruction) {
    return instruction.op == ir::Op::LoadField && unreleased.contains(instruction.name);
  };
  entries.clear();
  for (const Code& code : program.codes()) {
    if (!is_entry(code) && std::ranges::any_of(code.function->instructions, touches_one))
      entries.push_back(&code);
  }
  explore_all(entries, program, models, jobs, all);
  drop_released_members(program, all);
  drop_doubtful_members(program, models.native(), all);
  return all;
}

}  // namespace torchleak::native
