#include "app/advice/unnamed.h"

#include "analysis/python/index/resolver.h"

namespace torchleak {
namespace {

bool maps_a_growing_line(const Subject& subject, const Site& call) {
  Index& index = subject.sources.index();
  if (call.instruction->op != ir::Op::Call || call.instruction->operand_count < 3 ||
      effect_at(index, call) != Effect::Map)
    return false;
  const Type function = Resolver(index).value(*call.code, call.operands()[1].value);
  if (!function.is_callable()) return false;
  const Code& code = index.program.open(*function.code);
  const std::vector<Location> body{{&code.unit->source, code.function->range}};
  return !lines_within(subject, body).empty();
}

// The store with which the statement around the site ends.
std::optional<NamedSlot> result_of(Index& index, const Site& site) {
  const ir::Function& function = *site.code->function;
  const ir::Statement* statement = function.statement_at(site.instruction->range);
  for (const ir::Instruction& it : std::span(function.instructions).subspan(site.index())) {
    if (statement == nullptr || it.range != statement->range || is_call(it)) continue;
    return it.op == ir::Op::Return ? NamedSlot{.kind = NamedSlot::Kind::Result, .code = site.code}
                                   : slot_at(index, {site.code, &it});
  }
  return std::nullopt;
}

}  // namespace

HolderUses uses_of_unnamed_list(const Subject& subject) {
  std::vector<HolderUse> stores;
  for (const Code* code : subject.sources.codes_with_growing_lines(subject.process)) {
    for (const ir::Instruction& it : code->function->instructions) {
      const HolderUse use{it.op == ir::Op::Append ? UseKind::Adds : UseKind::AddsAll, {code, &it}};
      if (it.op == ir::Op::Append ? !lines_feeding(subject, use).empty()
                                  : maps_a_growing_line(subject, use.site))
        stores.push_back(use);
    }
  }
  HolderUses uses{.uses = stores, .feeds_gradients = true};
  if (stores.size() != 1) return uses;
  if (const std::optional<NamedSlot> result = result_of(subject.sources.index(), stores.front().site))
    uses.feeds_gradients = uses_of_holder(subject.sources.index(), {.slot = *result}).feeds_gradients;
  // Whatever takes the list gets all of it.
  uses.uses.push_back({UseKind::Reads, stores.front().site});
  return uses;
}

}  // namespace torchleak
