// Matches what is left in members and fields against the releases of all entries.
#include <algorithm>

#include "analysis/native/survey.h"

namespace torchleak::native {
namespace {

bool is_in_a_member(const Loss& loss) { return loss.way == Way::Member || loss.way == Way::Field; }

Symbol class_of(const Loss& loss) {
  return owner_part(loss.acquisition.calls.front().code->function->qualified_name);
}

class MemberReleases {
 public:
  explicit MemberReleases(const Survey& all) {
    std::unordered_map<Symbol, std::unordered_set<Symbol>> fillers;
    for (const Loss& loss : all.losses) {
      if (loss.way == Way::Member) fillers[loss.keys[0].field].insert(class_of(loss));
    }
    for (MemberUse use : all.member_releases) {
      if (use.is_certain) records_.insert(use.key.record.empty() ? use.owner : use.key.record);
      // A class that fills a member of that name itself is releasing its own, not an inherited one.
      if (!use.key.record.empty() || !fillers[use.key.field].contains(use.owner)) use.owner = {};
      if (!use.copied_to.empty()) use.entry = nullptr;
      std::vector<MemberUse>& uses = by_field_[use.key.field];
      if (use.entry != nullptr || std::ranges::count(uses, use) == 0) uses.push_back(use);
    }
  }

  // Adds to the keys those that they are copied to, unless they are released themselves.
  std::vector<MemberUse> releases_of(std::vector<MemberKey>& keys, Symbol owner) const {
    std::vector<MemberUse> releases;
    std::vector<MemberKey> copies = keys;
    for (size_t next = 0; next < copies.size() && (next < keys.size() || releases.empty()); ++next) {
      const auto uses = by_field_.find(copies[next].field);
      if (uses == by_field_.end()) continue;
      for (const MemberUse& use : uses->second) {
        if (!use.key.may_be(copies[next]) || (!use.owner.empty() && use.owner != owner)) continue;
        if (use.copied_to.empty()) {
          releases.push_back(use);
        } else if (std::ranges::count(copies, use.copied_to) == 0) {
          copies.push_back(use.copied_to);
        }
      }
    }
    keys = std::move(copies);
    return releases;
  }

  bool has_teardown(Loss& loss) const {
    const Symbol record = loss.way == Way::Member ? class_of(loss) : loss.keys[0].record;
    return (!record.empty() && records_.contains(record)) || !releases_of(loss.siblings, {}).empty();
  }

 private:
  std::unordered_map<Symbol, std::vector<MemberUse>> by_field_;
  std::unordered_set<Symbol> records_;
};

bool is_released(Loss& loss, const MemberReleases& known, const Program& program, Survey& all) {
  const std::vector<MemberUse> releases = known.releases_of(loss.keys, class_of(loss));
  const auto is_destructor = [](const MemberUse& use) {
    return use.entry->function->kind == ir::FunctionKind::Destructor;
  };
  // A call that is only taken to release may turn out not to, once it has been parsed.
  if (std::ranges::none_of(releases, &MemberUse::is_certain)) all.open_fields.insert(loss.keys[0].field);
  if (std::ranges::any_of(releases, is_destructor)) return true;
  const bool is_used = program.is_mentioned(*loss.acquisition.calls.front().code);
  for (const MemberUse& release : releases) {
    if (release.entry->function->kind != ir::FunctionKind::Method || loss.way == Way::Field) return true;
    // Where nothing uses the class, its users are elsewhere and may well call the teardown.
    if (!is_used || program.is_mentioned(*release.entry)) {
      all.classes_to_close.insert(class_of(loss));
      return true;
    }
    loss.unused_teardown = release.entry;
  }
  return false;
}

}  // namespace

void drop_released_members(const Program& program, Survey& all) {
  const MemberReleases known(all);
  for (Loss& loss : std::exchange(all.losses, {})) {
    if (is_in_a_member(loss)) {
      if (is_released(loss, known, program, all)) continue;
      loss.has_teardown = known.has_teardown(loss);
      for (const MemberKey& key : loss.keys) all.open_fields.insert(key.field);
      for (const MemberKey& key : loss.siblings) all.open_fields.insert(key.field);
    }
    all.losses.push_back(std::move(loss));
  }
}

// A release that recovery dropped, or that lies in a function that was given up on, may be of any member it
// names.
void drop_doubtful_members(const Program& program, Survey& all) {
  const Models& models = program.models();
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
    return std::ranges::any_of(loss.keys, [&](const MemberKey& key) { return names.contains(key.field); });
  });
}

}  // namespace torchleak::native
