#include "app/advice/limits.h"

#include <fmt/core.h>

#include <bit>

#include "checks/edits.h"
#include "checks/rewrites/blocks.h"

namespace torchleak {
namespace {

using ir::Op;

constexpr double kUsualLimit = 128;

// Null unless it is simple, and has its lines to itself.
const ir::Statement* plain_statement_at(const Site& site) {
  const ir::Statement* statement = site.code->function->statement_at(site.instruction->range);
  const bool is_plain = statement != nullptr && statement->header == statement->range &&
                        statement->range == site.instruction->range &&
                        !rest_of_block(*site.code, *statement).empty();
  return is_plain ? statement : nullptr;
}

std::vector<Edit> line_after(const Site& site, const std::string& text) {
  const ir::Statement* statement = plain_statement_at(site);
  if (statement == nullptr) return {};
  const Source& source = site.code->unit->source;
  return {insertion_at(
      *site.code, source.line(source.position(statement->range.end - 1).line).end,
      fmt::format("{}{}{}", source.line_end(), source.indentation(statement->range.begin), text))};
}

// Where it is made. The one inside a queue is made elsewhere, and gets none.
std::vector<Edit> limit_deque(const Subject& subject, const HolderUses& uses, uint32_t count) {
  const std::vector<HolderUse> sets = uses.with({UseKind::Sets});
  if (sets.size() != 1 || !subject.sources.is_own(*sets.front().site.code)) return {};
  const Code* code = sets.front().site.code;
  const Site made{code, code->function->definition_of(sets.front().site.operands().back().value)};
  Index& index = subject.sources.index();
  if (made.instruction == nullptr || made.instruction->operand_count != 1 ||
      effect_at(index, made) != Effect::Deque)
    return {};
  return add_keyword(made, fmt::format("{}={}", index.models.names().max_length.text(), count));
}

}  // namespace

// A quarter of the entries that were seen, so that a run as long shows the cache level.
size_t limit_for(const Target& target) {
  const double entries = target.entry != nullptr ? target.entry->length : 0;
  return std::bit_floor(static_cast<size_t>(std::clamp(entries / 4, 1.0, kUsualLimit)));
}

std::optional<uint32_t> entries_needed(const HolderUses& uses) {
  if (!uses.is_complete ||
      !uses.with({UseKind::Counts, UseKind::LooksUp, UseKind::Reads, UseKind::Escapes, UseKind::Removes})
           .empty())
    return std::nullopt;
  uint32_t count = 0;
  for (const HolderUse& read : uses.with({UseKind::ReadsTail})) count = std::max(count, read.count);
  return count;
}

bool is_a_memo(const HolderUse& store, const HolderUses& uses) {
  const std::vector<HolderUse> lookups = uses.with({UseKind::LooksUp});
  // Without a test for a missing key, it is a table of states, which must not lose any.
  const bool tests_the_key =
      std::ranges::any_of(lookups,
                          [](const HolderUse& it) { return it.site.instruction->op != Op::LoadItem; }) ||
      std::ranges::count(regions_around(store.site), ir::RegionKind::Handler, &ir::Region::kind) > 0;
  return store.site.instruction->op == Op::StoreItem && tests_the_key &&
         uses.with({UseKind::Adds}).size() == 1 &&
         std::ranges::all_of(lookups, [&](const HolderUse& it) { return it.site.code == store.site.code; }) &&
         uses.with({UseKind::Reads, UseKind::Escapes, UseKind::Removes}).empty();
}

std::string container_at(const HolderUse& store) {
  const ir::Instruction& it = *store.site.instruction;
  if (it.op != Op::CallMethod && it.op != Op::StoreItem && it.op != Op::Update) return "";
  const Code& code = *store.site.code;
  const ir::Operand& container = store.site.operands()[0];
  const std::string_view text = code.unit->source.slice(container.range);
  // A call could do something else the second time. `bisect.insort(items, one)` has a module there.
  const bool is_plain = text.find_first_of("(\r\n") == std::string_view::npos &&
                        (it.op != Op::CallMethod || it.operand_count == 2);
  return is_plain ? std::string(text) : "";
}

std::vector<Edit> keep_last_entries(const Subject& subject, const HolderUses& uses, const HolderUse& store,
                                    uint32_t count) {
  const Target& target = subject.target;
  if (target.entry->type == "deque") return limit_deque(subject, uses, std::max(count, 1U));
  const std::string container = container_at(store);
  if (container.empty()) return {};
  if (target.entry->type == "list")
    return line_after(store.site, fmt::format("del {}[:-{}]", container, std::max(count, 1U)));
  return count == 0 && uses.with({UseKind::Tests}).empty() ? line_after(store.site, container + ".clear()")
                                                           : std::vector<Edit>();
}

std::vector<Edit> evict_oldest(const Target& target, const HolderUse& store) {
  const std::string table = container_at(store);
  if (table.empty() || target.entry->type != "dict") return {};
  const Source& source = store.site.code->unit->source;
  const std::string_view indentation = source.indentation(store.site.instruction->range.begin);
  return line_after(
      store.site, fmt::format("if len({0}) > {1}:{2}{3}{4}del {0}[next(iter({0}))]", table, limit_for(target),
                              source.line_end(), indentation, indentation.starts_with('\t') ? "\t" : "    "));
}

std::vector<Edit> limit_cache(const Subject& subject, const Site& decoration) {
  const Code& code = *decoration.code;
  const ir::Instruction* call = code.function->definition_of(decoration.operands()[0].value);
  if (call == nullptr || !is_call(*call) || call->operand_count < 2) return {};
  const ir::Operand& size = code.function->operands_of(*call)[1];
  const ir::Instruction* value = code.function->definition_of(size.value);
  const bool is_the_size =
      size.keyword.empty() || size.keyword == subject.sources.index().models.names().cache_size;
  if (!is_the_size || value == nullptr || value->op != Op::Constant ||
      value->as<ir::Literal>() != ir::Literal::None)
    return {};
  return {{{&code.unit->source, size.range}, std::to_string(limit_for(subject.target))}};
}

}  // namespace torchleak
