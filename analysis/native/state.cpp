#include "analysis/native/state.h"

#include <algorithm>

namespace torchleak::native {
namespace {

bool is_root(const Cell& cell) {
  return cell.kind == CellKind::Variable || cell.kind == CellKind::Global || cell.kind == CellKind::Unknown ||
         cell.kind == CellKind::Offset;
}

bool is_reached(const Cells& cells, const CellSet& marked, CellId place, bool from_roots) {
  for (; place; place = cells.container_of(place)) {
    if (marked.contains(place) || (from_roots && is_root(cells[place]))) return true;
  }
  return false;
}

bool names_success(const Cells& cells, CellId code) {
  const std::string_view name =
      cells[code].kind == CellKind::Pointee ? cells[cells[code].parent].name.text() : "";
  return name.ends_with("SUCCESS") || name.ends_with("Success") || name.ends_with("OK");
}

bool is_test(const Cell& cell) { return cell.kind >= CellKind::Equal && cell.kind <= CellKind::Doubt; }

// The value is a live resource, or says whether there is one.
bool concerns_a_resource(const Cells& cells, const State& state, CellId value) {
  if (!value) return false;
  const Cell& cell = cells[value];
  return state.is_live(value) || (is_test(cell) && (concerns_a_resource(cells, state, cell.parent) ||
                                                    concerns_a_resource(cells, state, cell.other)));
}

std::vector<std::pair<CellId, CellId>> holders_of_resources(const Cells& cells, const State& state) {
  std::vector<std::pair<CellId, CellId>> holders;
  for (const auto& [place, values] : state.contents) {
    for (const CellId value : values) {
      if (concerns_a_resource(cells, state, value)) holders.emplace_back(place, value);
    }
  }
  return holders;
}

// Two numbers become one unknown, so that later tests of it agree with each other.
Targets joined(Cells& cells, Targets values, const Targets& others, CellId unknown) {
  if (values == others) return values;
  add_targets(values, others);
  const auto is_address = [&](CellId id) {
    const CellKind kind = cells[id].kind;
    return kind == CellKind::Variable || kind == CellKind::Global || kind == CellKind::Field ||
           kind == CellKind::Closure || kind == CellKind::Storage ||
           (kind == CellKind::Pointee && !cells.key_of_value(id).empty());
  };
  return std::ranges::any_of(values, is_address) ? values : Targets{unknown};
}

}  // namespace

Targets State::read(Cells& cells, CellId place) const {
  const auto found = contents.find(place);
  return found != contents.end() ? found->second : Targets{cells.child(CellKind::Pointee, place)};
}

bool State::is_live(CellId value) const {
  return std::ranges::any_of(resources, [&](const auto& entry) { return entry.second.subject == value; });
}

bool State::is_held(CellId value) const {
  return std::ranges::any_of(
      contents, [&](const auto& entry) { return std::ranges::binary_search(entry.second, value); });
}

bool State::assume(Cells& cells, CellId test, bool outcome) {
  const Cell& cell = cells[test];
  const CellId zero = cells.constant(0);
  if (cell.kind == CellKind::Not) return assume(cells, cell.parent, !outcome);
  if (cell.kind != CellKind::Equal && cell.kind != CellKind::Less)
    return assume_equal(cells, test, zero, !outcome);
  CellId value = cell.parent;
  CellId other = cell.other;
  const bool are_constants =
      cells[value].kind == CellKind::Constant && cells[other].kind == CellKind::Constant;
  if (cell.kind == CellKind::Less && are_constants)
    return (cells[value].number < cells[other].number) == outcome;
  // No count or size gets that far, so a guard against its overflow never fires.
  if (cell.kind == CellKind::Less && value == cells.constant(INT64_MAX)) return !outcome;
  if (cell.kind == CellKind::Less && !assume_less(cells, cell, outcome)) return false;
  if (cells[value].kind == CellKind::Constant || cells[other].kind == CellKind::Status)
    std::swap(value, other);
  // Sizes are never negative, and statuses never both.
  if (cell.kind == CellKind::Less)
    return other == zero ? assume(cells, value, outcome) : assume_equal(cells, test, zero, !outcome);
  if (other == zero) return assume(cells, value, !outcome);
  if (cells[value].kind == CellKind::Status && cells[other].kind != CellKind::Constant) {
    // The code's value is in a missing header, so only its name tells.
    if (names_success(cells, other)) return assume(cells, value, !outcome);
    if (outcome) return assume(cells, value, true);
    if (const auto live = resources.find(cells[value].parent); live != resources.end())
      live->second.is_doubtful = true;
    return true;
  }
  if (cells[other].kind == CellKind::Constant) return assume_equal(cells, value, other, outcome);
  // Two pointers into one array are one cell.
  if (value == other) return outcome || cells[value].holds_elements;
  // Whatever else it is, such as MAP_FAILED, answers for the resource.
  if (outcome) {
    forget_resources_of(cells, value);
    forget_resources_of(cells, other);
  }
  return assume_equal(cells, test, zero, !outcome);
}

// Only what was given has bounds: a loop's counter is one cell in several passes.
bool State::assume_less(const Cells& cells, const Cell& test, bool outcome) {
  const bool is_upper_bound = cells[test.other].kind == CellKind::Constant;
  const Cell& bound = cells[is_upper_bound ? test.other : test.parent];
  const CellId value = is_upper_bound ? test.parent : test.other;
  const bool is_given = cells[value].kind == CellKind::Unknown || cells[value].kind == CellKind::Pointee;
  if (bound.kind != CellKind::Constant || !is_given || bound.number <= 0 || bound.number == INT64_MAX)
    return true;
  Fact& fact = facts[cells.canonical(value)];
  const int64_t margin = outcome ? 1 : 0;
  if (is_upper_bound == outcome) {
    fact.most = std::min(fact.most, bound.number - margin);
  } else {
    fact.least = std::max(fact.least, bound.number + margin);
  }
  return fact.least <= fact.most;
}

bool State::assume_equal(Cells& cells, CellId value, CellId constant, bool outcome) {
  const Cell& cell = cells[value];
  const bool is_zero = cells[constant].number == 0;
  if (cell.kind == CellKind::Constant) return (value == constant) == outcome;
  if (cell.kind == CellKind::Variable || cell.kind == CellKind::Closure) return !outcome;
  Fact& fact = facts[cells.canonical(value)];
  if (fact.is_equal) return (fact.constants.front() == constant) == outcome;
  if (std::ranges::binary_search(fact.constants, constant)) return !outcome;
  const int64_t number = cells[constant].number;
  if (number < fact.least || number > fact.most) return !outcome;
  if (outcome) fact = {.is_equal = true, .least = number, .most = number};
  add_target(fact.constants, constant);
  if (outcome) forget_resources_of(cells, value);
  if (cell.kind == CellKind::Status && outcome != is_zero && resources.erase(cell.parent) > 0)
    failed.insert(cell.parent);
  if (const auto doubted = resources.find(cell.parent);
      cell.kind == CellKind::Doubt && doubted != resources.end())
    doubted->second.is_doubtful = true;
  return true;
}

CellId State::doubt_from(Cells& cells, CellId value) const {
  const CellId tested = cells.subject_of_test(value);
  if (cells[tested].kind == CellKind::Status || cells[tested].kind == CellKind::Doubt)
    return cells.child(CellKind::Doubt, cells[tested].parent);
  return tested != value && resources.contains(tested) ? cells.child(CellKind::Doubt, tested) : CellId();
}

void State::forget_facts_of(const Cells& cells, CellId test) {
  while (cells[test].kind == CellKind::Not) test = cells[test].parent;
  facts.erase(test);
  const auto bounded = facts.find(cells.canonical(cells.subject_of_test(test)));
  if (cells[test].kind == CellKind::Less && bounded != facts.end() && !bounded->second.is_equal)
    bounded->second = {.constants = bounded->second.constants};
}

// What was never made holds nothing either.
void State::forget_resources_of(const Cells& cells, CellId value) {
  if (resources.empty() || (cells[value].kind != CellKind::Storage && !is_live(value))) return;
  const CellSet reached = reach(cells, {value}, false);
  for (const auto& [id, holding] : resources) {
    if (reached.contains(holding.subject)) failed.insert(id);
  }
  std::erase_if(resources, [&](const auto& entry) { return reached.contains(entry.second.subject); });
}

CellSet State::reach(const Cells& cells, const Targets& starts, bool from_roots) const {
  CellSet marked(cells);
  const auto mark = [&](CellId value) {
    marked.insert(value);
    // A pointer to a field keeps the whole within reach.
    for (CellId whole = cells[value].kind == CellKind::Field ? value : CellId(); whole;
         whole = cells.container_of(whole)) {
      if (cells[whole].kind == CellKind::Storage) marked.insert(whole);
    }
  };
  std::ranges::for_each(starts, mark);
  if (from_roots) {
    for (const CellId id : exposed) marked.insert(id);
    for (const auto& [name, term] : temporaries) std::ranges::for_each(term.cells, mark);
  }
  std::vector<const std::pair<const CellId, Targets>*> waiting;
  waiting.reserve(contents.size());
  for (const auto& entry : contents) waiting.push_back(&entry);
  const auto is_followed = [&](const auto* entry) {
    if (!is_reached(cells, marked, entry->first, from_roots)) return false;
    std::ranges::for_each(entry->second, mark);
    return true;
  };
  while (std::erase_if(waiting, is_followed) > 0) continue;
  return marked;
}

bool State::is_reachable(const Cells& cells, CellId place) const {
  return is_reached(cells, reach(cells, {}, true), place, true);
}

bool State::holds_resources_like(const Cells& cells, const State& other) const {
  const auto is_same = [](const auto& left, const auto& right) {
    return left.first == right.first && left.second.is_doubtful == right.second.is_doubtful &&
           left.second.was_not_moved == right.second.was_not_moved;
  };
  return std::ranges::equal(resources, other.resources, is_same) &&
         unordered_frees.size() == other.unordered_frees.size() &&
         (resources.empty() || holders_of_resources(cells, *this) == holders_of_resources(cells, other));
}

void State::join(Cells& cells, const State& other, CellId place) {
  const auto unknown_for = [&](CellId holder, int64_t index) {
    return cells.intern({.kind = CellKind::Unknown, .parent = place, .other = holder, .number = index});
  };
  for (const auto& [holder, values] : other.contents) {
    // A variable that only one path has declared is out of scope, and so is what only one has made.
    CellId outermost = holder;
    while (cells.container_of(outermost)) outermost = cells.container_of(outermost);
    const bool is_new = cells[outermost].kind == CellKind::Variable ||
                        cells[outermost].kind == CellKind::Storage ||
                        cells[outermost].kind == CellKind::Closure;
    if (!contents.contains(holder)) contents[holder] = is_new ? values : read(cells, holder);
  }
  for (auto& [holder, values] : contents) {
    const bool is_shared = other.contents.contains(holder) || cells[holder].kind == CellKind::Global ||
                           cells[holder].kind == CellKind::Field;
    if (!is_shared) continue;
    const Targets others = other.read(cells, holder);
    if (values == others) continue;
    const CellId unknown = unknown_for(holder, -1);
    facts.erase(unknown);
    values = joined(cells, std::move(values), others, unknown);
  }
  for (const auto& [name, term] : other.temporaries) {
    Term& own = temporaries.try_emplace(name, term).first->second;
    if (own.cells != term.cells)
      own.cells = joined(cells, std::move(own.cells), term.cells, unknown_for(name.first, name.second));
  }
  std::erase_if(facts, [&](const auto& entry) {
    const auto found = other.facts.find(entry.first);
    return found == other.facts.end() || found->second != entry.second;
  });
  checks_a_call &= other.checks_a_call;
  finds_a_failure &= other.finds_a_failure;
  failed.insert(other.failed.begin(), other.failed.end());
  settled.insert(other.settled.begin(), other.settled.end());
  exposed.insert(other.exposed.begin(), other.exposed.end());
  for (const Cleanup& cleanup : other.cleanups) {
    if (std::ranges::count(cleanups, cleanup) == 0) cleanups.push_back(cleanup);
  }
}

}  // namespace torchleak::native
