#include "app/advice/keepers.h"

#include "analysis/python/index/resolver.h"
#include "checks/edits.h"

namespace torchleak {
namespace {

bool has_keyword(const Site& call, Symbol keyword) {
  return std::ranges::count(call.operands(), keyword, &ir::Operand::keyword) > 0;
}

bool is_on_the_way(const Target& target, std::string_view dotted) {
  const std::string_view name = dotted.substr(dotted.rfind('.') + 1);
  return std::ranges::any_of(target.links, [&](const runner::Link& link) {
    return link.name == dotted || std::ranges::count(link.owners, name, &runner::Definition::name) > 0;
  });
}

// The options are those of the call that adds, where that is not the one that makes the keeper.
std::vector<KeeperSite> calls_that_add(const KeeperSite& made, std::span<const Code* const> codes) {
  const Keeper& keeper = *made.keeper;
  if (keeper.keeps != Keeps::Predictions && keeper.keeps != Keeps::Arguments) return {made};
  std::vector<KeeperSite> calls;
  for (const Code* code : codes) {
    for (const ir::Instruction& it : code->function->instructions) {
      if (it.op == ir::Op::CallMethod && std::ranges::count(keeper.methods, it.name) > 0 &&
          (keeper.keeps != Keeps::Arguments || may_repeat({code, &it})))
        calls.push_back({&keeper, {code, &it}});
    }
  }
  const auto is_in_a_loop = [](const KeeperSite& call) { return loop_around(call.site) != nullptr; };
  if (std::ranges::any_of(calls, is_in_a_loop)) std::erase_if(calls, std::not_fn(is_in_a_loop));
  return calls;
}

bool applies(const KeeperSite& call, const Target& target) {
  const Keeper& keeper = *call.keeper;
  const auto is_given = [&](Symbol keyword) { return has_keyword(call.site, keyword); };
  const auto is_passed = [&](Symbol name) {
    return std::ranges::count(target.links, name.text(), &runner::Link::name) > 0;
  };
  // The same object may hold other things too.
  return std::ranges::none_of(keeper.unless, is_given) && std::ranges::all_of(keeper.needs, is_given) &&
         (keeper.readers.empty() || std::ranges::any_of(keeper.readers, is_passed));
}

}  // namespace

std::optional<KeeperSite> keeper_behind(const Subject& subject, const std::string& package) {
  Index& index = subject.sources.index();
  const std::vector<const Code*> codes = subject.sources.own_codes({&package, 1});
  std::vector<KeeperSite> found;
  std::vector<KeeperSite> named;
  Resolver resolver(index);
  for (const Code* code : codes) {
    for (const ir::Instruction& it : code->function->instructions) {
      const Type callee = is_call(it) ? callee_of(resolver, *code, it) : Type();
      const Symbol name = callee.kind == Type::Kind::Library ? callee.name : Symbol();
      const Keeper* keeper = name.text().starts_with(package + ".") ? index.models.keeper(name) : nullptr;
      if (keeper == nullptr) continue;
      for (const KeeperSite& call : calls_that_add({keeper, {code, &it}}, codes)) {
        if (applies(call, subject.target))
          (is_on_the_way(subject.target, name.text()) ? named : found).push_back(call);
      }
    }
  }
  if (!named.empty()) found = named;
  if (found.size() != 1) return std::nullopt;
  KeeperSite& call = found.front();
  if (!call.keeper->option.empty() && call.site.code->function->is_statement(*call.site.instruction))
    call.edits = add_keyword(call.site, call.keeper->option);
  return call;
}

}  // namespace torchleak
