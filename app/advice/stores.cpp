#include "app/advice/stores.h"

#include "analysis/python/words.h"

namespace torchleak {
namespace {

using ir::Op;

// Each pass of its loop, or each call, starts afresh before it gets there.
bool follows_a_reset(const HolderUse& store, const HolderUses& uses) {
  const std::vector<const ir::Region*> around = regions_around(store.site);
  const ir::Region* loop = loop_around(store.site);
  return std::ranges::any_of(uses.with({UseKind::Sets}), [&](const HolderUse& reset) {
    if (!reset.is_sure || reset.site.code != store.site.code || reset.site.index() > store.site.index() ||
        reset.site.instruction->op == Op::StoreItem || loop_around(reset.site) != loop)
      return false;
    const std::vector<const ir::Region*> own = regions_around(reset.site);
    return own.empty() || std::ranges::count(around, own.front()) > 0;
  });
}

// Past the calls that give the same values in another place.
const ir::Instruction* source_of(Index& index, const Code& code, ir::Register value) {
  const ir::Instruction* maker = maker_of(code, value);
  for (int calls = 0; maker != nullptr && maker->op == Op::CallMethod && calls < 4; ++calls) {
    const std::optional<Effect> effect = effect_at(index, {&code, maker});
    if (!effect || !is_between(*effect, Effect::View, Effect::Copy)) break;
    maker = maker_of(code, code.function->operands_of(*maker)[0].value);
  }
  return maker;
}

// What it stores is not what the run found there.
bool contradicts(const Subject& subject, const HolderUse& store) {
  const std::optional<runner::KeptTensor>& tensor = subject.target.way->tensor;
  // Writing into a tensor does not make it larger.
  if (subject.target.entry == nullptr && store.kind == UseKind::Adds && !(tensor && tensor->has_graph))
    return true;
  // As in `mean.lerp_(value, 0.1)`, where the last argument says nothing of the others.
  if (subject.target.entry == nullptr && is_call(*store.site.instruction) &&
      store.site.operands().size() > 2 && store.site.operands()[2].keyword.empty())
    return false;
  const ir::Operand* stored = stored_by(store);
  if (!tensor || stored == nullptr) return false;
  Index& index = subject.sources.index();
  const ir::Instruction* source = source_of(index, *store.site.code, stored->value);
  if (source == nullptr) return false;
  const std::optional<Effect> effect = effect_at(index, {store.site.code, source});
  const bool is_empty = source->op == Op::Build && source->operand_count == 0 &&
                        subject.target.inner.empty() && store.kind == UseKind::Adds;
  return source->op == Op::Constant || is_empty || effect == Effect::Plain || effect == Effect::Length ||
         (effect == Effect::Detach && tensor->has_graph && subject.target.entry != nullptr);
}

// If one of them runs, all do.
bool run_together(const std::vector<HolderUse>& stores) {
  return std::ranges::all_of(stores, [&](const HolderUse& it) {
    return it.site.code == stores.front().site.code &&
           regions_around(it.site) == regions_around(stores.front().site);
  });
}

bool each_has_a_line_of_its_own(const Subject& subject, const std::vector<HolderUse>& stores) {
  std::map<const runner::GrowingLine*, int> takers;
  for (const HolderUse& store : stores) {
    for (const runner::GrowingLine* line : lines_feeding(subject, store)) ++takers[line];
  }
  return std::ranges::all_of(stores, [&](const HolderUse& store) {
    return std::ranges::any_of(lines_feeding(subject, store),
                               [&](const auto* line) { return takers[line] == 1; });
  });
}

template <typename Test>
void prefer(std::vector<HolderUse>& stores, Test test) {
  if (std::ranges::any_of(stores, test)) std::erase_if(stores, std::not_fn(test));
}

}  // namespace

std::vector<const runner::GrowingLine*> lines_within(const Subject& subject,
                                                     std::span<const Location> places) {
  const auto is_met = [&](const runner::SourceLine& line) {
    return std::ranges::any_of(places, [&](const Location& place) {
      return !place.range.empty() && place.source->path() == line.path &&
             place.source->position(place.range.begin).line <= line.line &&
             line.line <= place.source->position(place.range.end).line;
    });
  };
  std::vector<const runner::GrowingLine*> lines;
  for (const runner::GrowingLine& line : subject.process.causes.lines) {
    if (is_met(line.place) || is_met(line.caller)) lines.push_back(&line);
  }
  return lines;
}

std::vector<const runner::GrowingLine*> lines_feeding(const Subject& subject, const HolderUse& store) {
  const Code& code = *store.site.code;
  Index& index = subject.sources.index();
  std::vector<Location> places{statement_of(store.site)};
  if (const ir::Operand* stored = stored_by(store)) {
    const auto passes = [&](const ir::Instruction& it) {
      return effect_at(index, {&code, &it}) != Effect::Plain;
    };
    for (const ir::Instruction* input : inputs_of(code, stored->value, passes).instructions) {
      places.push_back({&code.unit->source, input->range});
      if (!is_call(*input)) continue;
      for (const Call& call : callees_of(index, {&code, input})) {
        if (call.is_sure) places.push_back({&call.callee->unit->source, call.callee->function->range});
      }
    }
  }
  return lines_within(subject, places);
}

const ir::Operand* stored_by(const HolderUse& store) {
  const ir::Function& function = *store.site.code->function;
  auto operands = store.site.operands();
  if (is_call(*store.site.instruction)) {
    while (!operands.empty() && !operands.back().keyword.empty())
      operands = operands.first(operands.size() - 1);
    if (operands.size() < 2) return nullptr;
  }
  if (operands.empty() || store.site.instruction->op == Op::LoadField) return nullptr;
  const ir::Instruction* update = function.definition_of(operands.back().value);
  return update != nullptr && update->op == Op::Update ? &function.operands_of(*update).back()
                                                       : &operands.back();
}

Location statement_of(const Site& site) {
  const Source& source = site.code->unit->source;
  const ir::Statement* statement = site.code->function->statement_at(site.instruction->range);
  const bool is_simple = statement != nullptr && statement->header == statement->range;
  return {&source, is_simple ? statement->range : site.instruction->range};
}

bool may_repeat(const Site& site) {
  const ir::FunctionKind kind = site.code->function->kind;
  return loop_around(site) != nullptr ||
         (kind != ir::FunctionKind::Module && kind != ir::FunctionKind::ClassBody);
}

std::optional<std::pair<NamedSlot, HolderUses>> find_carrier(const Subject& subject, const HolderUses& uses) {
  constexpr size_t kMaxTried = 16;
  Index& index = subject.sources.index();
  std::vector<NamedSlot> slots;
  for (const HolderUse& set : uses.with({UseKind::Sets})) {
    const Code& code = *set.site.code;
    const auto passes = [&](const ir::Instruction& it) {
      return !cuts_the_graph(effect_at(index, {&code, &it}));
    };
    for (const ir::Instruction* input :
         inputs_of(code, set.site.operands().back().value, passes).instructions) {
      for (const ir::Operand& operand : code.function->operands_of(*input)) {
        const std::optional<NamedSlot> slot = slot_of(index, code, operand.value);
        if (slot && slot->kind != NamedSlot::Kind::Result && std::ranges::count(slots, *slot) == 0)
          slots.push_back(*slot);
      }
    }
  }
  std::vector<std::pair<NamedSlot, HolderUses>> carriers;
  for (const NamedSlot& slot : std::span(slots).first(std::min(slots.size(), kMaxTried))) {
    HolderUses own = uses_of_holder(index, {.slot = slot, .is_container = false});
    if (!choose_stores(subject, own).chosen.empty()) carriers.emplace_back(slot, std::move(own));
  }
  return carriers.size() == 1 ? std::optional(carriers.front()) : std::nullopt;
}

Stores choose_stores(const Subject& subject, const HolderUses& uses) {
  std::vector<HolderUse> stores = uses.with({UseKind::Adds, UseKind::AddsAll, UseKind::Accumulates});
  std::erase_if(stores, [&](const HolderUse& store) {
    // A bound method that is handed over once is called many times, and so is a mapped function.
    const bool repeats =
        may_repeat(store.site) || store.site.instruction->op == Op::LoadField || subject.target.links.empty();
    return !repeats || follows_a_reset(store, uses) || contradicts(subject, store);
  });
  std::ranges::sort(stores, [](const HolderUse& left, const HolderUse& right) {
    return comes_before(left.site.location(), right.site.location());
  });
  // The copies of a `finally` block are one statement.
  stores.erase(
      std::ranges::unique(stores, {}, [](const HolderUse& it) { return statement_of(it.site); }).begin(),
      stores.end());
  const auto is_fed = [&](const HolderUse& store) { return !lines_feeding(subject, store).empty(); };
  prefer(stores, [&](const HolderUse& store) { return store.is_sure || is_fed(store); });
  prefer(stores, [](const HolderUse& store) { return store.site.code->function->name != words::kInit; });
  // A store that only passes on its argument shows nothing of where that was made.
  const auto passes_on = [](const HolderUse& store) {
    const ir::Operand* stored = stored_by(store);
    return stored == nullptr ||
           !inputs_of(*store.site.code, stored->value, [](const auto&) { return true; }).parameters.empty();
  };
  if (std::ranges::any_of(stores, is_fed))
    prefer(stores, [&](const HolderUse& store) { return is_fed(store) || passes_on(store); });
  if (stores.empty() || stores.size() > kMaxCandidates) return {};
  // Code that is not in sight may be what adds.
  const bool is_all_seen = uses.with({UseKind::Escapes}).empty() || std::ranges::all_of(stores, is_fed) ||
                           subject.target.entry == nullptr;
  const bool are_sure =
      std::ranges::all_of(stores, &HolderUse::is_sure) && is_all_seen && run_together(stores);
  return {stores, are_sure || each_has_a_line_of_its_own(subject, stores)};
}

}  // namespace torchleak
