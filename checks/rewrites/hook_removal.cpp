#include "checks/rewrites/hook_removal.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/python/queries/accesses.h"
#include "checks/rewrites/blocks.h"
#include "core/scanner.h"

namespace torchleak {
namespace {

using ir::Op;

bool is_call(const ir::Instruction& it) { return it.op == Op::Call || it.op == Op::CallMethod; }

template <typename Test>
bool any_in(const Code& code, Range place, Test test) {
  return std::ranges::any_of(code.function->instructions, [&](const ir::Instruction& it) {
    return !it.range.empty() && place.contains(it.range) && test(it);
  });
}

// Empty for anything but a variable.
Symbol name_of(const Code& code, ir::Register value) {
  if (value.is_variable()) return code.function->variables[value.index];
  const ir::Instruction* load = code.function->definition_of(value);
  return load != nullptr ? variable_of(code, *load).name : Symbol();
}

// Empty for anything but an assignment to a variable.
Symbol name_bound_by(const Code& code, const ir::Instruction& it) {
  const bool binds = it.op == Op::Assign || it.op == Op::StoreCell || it.op == Op::StoreGlobal;
  return binds ? variable_of(code, it).name : Symbol();
}

bool binds(const Code& code, Range place, Symbol name) {
  return !name.empty() &&
         any_in(code, place, [&](const ir::Instruction& it) { return name_bound_by(code, it) == name; });
}

// After an exception in `body`, such a name might be unbound or stale.
bool reads_what_is_bound_in(const Code& code, Range place, Range body) {
  return std::ranges::any_of(code.function->operands, [&](const ir::Operand& operand) {
    if (operand.range.empty() || !place.contains(operand.range)) return false;
    const Symbol name = name_of(code, operand.value);
    return binds(code, body, name) && !binds(code, place, name);
  });
}

// A name that stands nowhere in the function; empty if both are taken.
std::string fresh_name(const Code& code, std::string_view wanted) {
  const std::string_view text = code.unit->source.slice(code.function->range);
  for (const std::string_view prefix : {"", "hook_"}) {
    std::string name = std::string(prefix).append(wanted);
    if (!contains_word(text, name)) return name;
  }
  return {};
}

// The edits that keep the handle, and the code that removes it.
struct Removal {
  std::vector<Edit> keeping;
  std::string code;
};

std::optional<Removal> removal_of_each(const Code& code, std::string_view list, std::vector<Edit> keeping) {
  const std::string each = fresh_name(code, "handle");
  if (list.empty() || each.empty()) return std::nullopt;
  return Removal{std::move(keeping), fmt::format("for {0} in {1}:\t{0}.remove()", each, list)};
}

std::optional<Removal> removal_of_dropped(const Site& site, const ir::Statement& setup) {
  const Code& code = *site.code;
  const Source& source = code.unit->source;
  const Range call = site.instruction->range;
  const std::string name = fresh_name(code, setup.range == call ? "handle" : "handles");
  if (name.empty()) return std::nullopt;
  if (setup.range == call) return Removal{{insertion_at(code, call.begin, name + " = ")}, name + ".remove()"};
  const std::string first_line =
      fmt::format("{} = []{}{}", name, source.line_end(), source.indentation(setup.range.begin));
  return removal_of_each(
      code, name,
      {insertion_at(code, setup.range.begin, first_line), insertion_at(code, call.begin, name + ".append("),
       insertion_at(code, call.end, ")")});
}

std::optional<Removal> removal_of_kept(const Site& site, const ir::Statement& setup, Range body) {
  const Code& code = *site.code;
  const ir::Function& function = *code.function;
  const std::vector<Use> uses = uses_of(function, site.instruction->result);
  if (uses.size() != 1) return std::nullopt;
  const ir::Instruction& user = *uses.front().instruction;
  const bool is_unconditional = function.statement_at(site.instruction->range) == &setup;
  if (const Symbol handle = name_bound_by(code, user); !handle.empty()) {
    if (!is_unconditional || binds(code, body, handle)) return std::nullopt;
    return Removal{.code = fmt::format("{}.remove()", handle.text())};
  }
  const ir::Register container = function.operands_of(user).front().value;
  Symbol list;
  if (user.op == Op::CallMethod && user.operand_count == 2 && function.is_statement(user)) {
    list = name_of(code, container);
    if (binds(code, setup.range, list)) return std::nullopt;
  } else if (user.op == Op::Append && is_unconditional &&
             function.definition_of(container)->as<ir::Shape>() == ir::Shape::List) {
    list = name_bound_by(code, *uses_of(function, container).back().instruction);
  }
  return binds(code, body, list) ? std::nullopt : removal_of_each(code, list.text(), {});
}

// Elsewhere, code after the block might still need the hook.
bool is_in_function_or_loop(const Code& code, const ir::Statement& statement) {
  const ir::Statement* parent = nullptr;
  for (const ir::Statement& it : code.function->statements) {
    if (&it != &statement && it.range.contains(statement.range)) parent = &it;
  }
  return parent == nullptr || std::ranges::any_of(code.function->regions, [&](const ir::Region& region) {
           return region.kind == ir::RegionKind::Loop && region.range.begin == parent->range.begin;
         });
}

}  // namespace

std::vector<Edit> move_removal_to_finally(const Hook& hook, std::span<const Hook> others) {
  const Code& code = *hook.moment.site.code;
  const auto is_local = [&](const Hook& it) {
    return it.removal != nullptr && it.removal->site.code == &code && it.moment.site.code == &code;
  };
  if (!is_local(hook)) return {};
  const auto added_at = [](const Hook& it) { return it.moment.site.location().range; };
  const auto removed_at = [](const Hook& it) { return it.removal->site.location().range; };
  const auto only_removes = [&](const ir::Statement* statement) {
    const auto removes = [&](const Hook& it) {
      return is_local(it) && statement->range.contains(removed_at(it));
    };
    const auto does_more = [](const ir::Instruction& it) {
      return it.op >= Op::Yield || it.op == Op::Call || (it.op == Op::CallMethod && it.operand_count > 1);
    };
    return std::ranges::any_of(others, removes) && !any_in(code, statement->range, does_more);
  };

  const ir::Statement* setup = statement_apart_from(code, added_at(hook), removed_at(hook));
  const Statements block = setup != nullptr ? rest_of_block(code, *setup) : Statements();
  auto first = std::ranges::find(block, statement_apart_from(code, removed_at(hook), added_at(hook)));
  if (first == block.end() || !only_removes(*first)) return {};
  const auto last = std::find_if_not(first, block.end(), only_removes);
  while (first != block.begin() && only_removes(*(first - 1))) --first;
  const Range cleanup = range_of({first, last});
  const auto sets_up = [&](const ir::Statement* statement) {
    return std::ranges::any_of(others, [&](const Hook& it) {
      return is_local(it) && cleanup.contains(removed_at(it)) && statement->range.contains(added_at(it));
    });
  };
  const auto work = std::find_if(std::make_reverse_iterator(first), block.rend(), sets_up).base();
  if (work == first || reads_what_is_bound_in(code, cleanup, range_of({work, first}))) return {};

  std::vector<Edit> edits = nest(code, range_of({work, first}), "try:");
  const std::vector<Edit> closing = nest(code, cleanup, "finally:");
  const Source& source = code.unit->source;
  if (edits.empty() || closing.empty() || source.cell_at(setup->range.begin) != source.cell_at(cleanup.begin))
    return {};
  edits.insert(edits.end(), closing.begin(), closing.end());
  return edits;
}

std::vector<Edit> add_removal_in_finally(const Hook& hook, std::optional<Range> first_use) {
  const Site& site = hook.moment.site;
  const Code& code = *site.code;
  if (!first_use) return {};
  const ir::Statement* setup = statement_apart_from(code, site.location().range, *first_use);
  if (setup == nullptr || !is_in_function_or_loop(code, *setup)) return {};
  Statements block = rest_of_block(code, *setup);
  const auto may_run_it = [](const ir::Instruction& it) { return is_call(it) || it.op == Op::Yield; };
  while (!block.empty() && !any_in(code, block.back()->range, may_run_it)) block.pop_back();
  if (block.size() < 2) return {};
  const Range body = range_of(std::span(block).subspan(1));
  if (!body.contains(*first_use)) return {};

  std::optional<Removal> removal = code.function->is_statement(*site.instruction)
                                       ? removal_of_dropped(site, *setup)
                                       : removal_of_kept(site, *setup, body);
  if (!removal) return {};
  const std::vector<Edit> nested = nest_with_cleanup(code, body, removal->code);
  if (nested.empty()) return {};
  removal->keeping.insert(removal->keeping.end(), nested.begin(), nested.end());
  return std::move(removal->keeping);
}

}  // namespace torchleak
