#include "app/advice/registrations.h"

#include "analysis/python/index/resolver.h"
#include "checks/rewrites/hook_removal.h"

namespace torchleak {
namespace {

using ir::Op;

bool adds_a_hook(std::optional<Effect> effect) {
  return effect && is_between(*effect, Effect::ForwardHook, Effect::PostAccumulateHook);
}

// The function behind a callable; null if that is not known.
const Code* function_behind(Index& index, const Code& code, ir::Register value) {
  const ir::Instruction* maker = maker_of(code, value);
  if (maker != nullptr && maker->operand_count > 1 && effect_at(index, {&code, maker}) == Effect::Partial)
    value = code.function->operands_of(*maker)[1].value;
  const Type type = Resolver(index).value(code, value);
  return type.is_callable() ? type.code : nullptr;
}

const Code* owner_of_table(const Subject& subject) {
  const std::vector<runner::Definition>& owners = subject.target.links.back().owners;
  return owners.empty() ? nullptr : subject.sources.function(owners.front());
}

}  // namespace

Stores hook_registrations(const Subject& subject) {
  Index& index = subject.sources.index();
  const Code* hook = owner_of_table(subject);
  std::vector<std::string> words;
  for (const Code* named = hook; named != nullptr && named->parent != nullptr; named = named->parent)
    words.emplace_back(named->function->name.text());
  std::vector<HolderUse> found;
  for (const Code* code : subject.sources.own_codes(words)) {
    for (const ir::Instruction& it : code->function->instructions) {
      const Site site{code, &it};
      if (!is_call(it) || it.operand_count < 2 || !adds_a_hook(effect_at(index, site)) || !may_repeat(site))
        continue;
      const Code* registered = function_behind(index, *code, site.operands()[1].value);
      if (registered == nullptr || registered == hook)
        found.push_back({UseKind::Adds, site, registered != nullptr});
    }
  }
  if (std::ranges::any_of(found, &HolderUse::is_sure)) std::erase_if(found, std::not_fn(&HolderUse::is_sure));
  // A library's hook is most likely registered by that library.
  const bool is_foreign = hook != nullptr && !subject.sources.is_own(*hook);
  if (found.empty() || found.size() > kMaxCandidates || (is_foreign && !found.front().is_sure)) return {};
  return {found, found.size() == 1 && found.front().is_sure};
}

std::vector<Edit> remove_hook_after_use(Index& index, const Site& registration) {
  const Code& code = *registration.code;
  const std::optional<Effect> kind = effect_at(index, registration);
  const bool is_forward = kind == Effect::ForwardHook || kind == Effect::ForwardPreHook;
  const auto runs_it = [&](const ir::Instruction& it) {
    if (!is_forward) return effect_at(index, {&code, &it}) == Effect::Backward;
    Resolver resolver(index);
    const Type::Kind callee = is_call(it) ? callee_of(resolver, code, it).kind : Type::Kind::Library;
    return callee == Type::Kind::Instance || callee == Type::Kind::Made ||
           (callee == Type::Kind::Unknown && it.op == Op::Call);
  };
  const auto later = std::span(code.function->instructions).subspan(registration.index() + 1);
  const auto use = std::ranges::find_if(later, runs_it);
  return use != later.end() ? add_removal_in_finally({.moment = {registration}}, use->range)
                            : std::vector<Edit>();
}

Stores cache_decorations(const Subject& subject) {
  const Code* function = owner_of_table(subject);
  if (function == nullptr || function->definition == nullptr) return {};
  Index& index = subject.sources.index();
  for (const ir::Instruction* it = function->definition + 1; it->op == Op::Decorate; ++it) {
    const Site site{function->parent, it};
    const Api* api = Resolver(index).value(*site.code, site.operands()[0].value).api;
    if (api != nullptr && (api->effect == Effect::Cache || api->effect == Effect::BoundedCache))
      return {{{UseKind::Adds, site}}, true};
  }
  return {};
}

}  // namespace torchleak
