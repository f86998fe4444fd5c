#include "analysis/native/cells.h"

#include <algorithm>

namespace torchleak::native {
namespace {

// A block can be stored in one of its own elements.
constexpr int kMaxLinks = 8;

}  // namespace

void add_target(Targets& targets, CellId cell) {
  const auto place = std::ranges::lower_bound(targets, cell);
  if (place == targets.end() || *place != cell) targets.insert(place, cell);
}

void add_targets(Targets& targets, const Targets& more) {
  for (const CellId cell : more) add_target(targets, cell);
}

CellId Cells::intern(const Cell& cell) {
  const auto [entry, is_new] = ids_.try_emplace(
      {cell.kind, cell.parent, cell.other, cell.name.hash(), cell.number}, CellId(cells_.size()));
  if (is_new) cells_.push_back(cell);
  return entry->second;
}

CellId Cells::container_of(CellId id) const {
  const Cell& cell = (*this)[id];
  return cell.kind == CellKind::Field || cell.kind == CellKind::Pointee ? cell.parent : CellId();
}

bool Cells::is_under(CellId id, CellId ancestor) const {
  for (int links = 0; id && id != ancestor && links < kMaxLinks; ++links)
    id = container_of(id) ? container_of(id) : (*this)[id].home;
  return id && id == ancestor;
}

bool Cells::is_repeated(CellId place) const {
  while (place && !(*this)[place].holds_elements) place = container_of(place);
  return static_cast<bool>(place);
}

CellId Cells::subject_of_test(CellId test) const {
  while ((*this)[test].kind >= CellKind::Equal && (*this)[test].kind <= CellKind::Not) {
    const Cell& cell = (*this)[test];
    test = cell.other && (*this)[cell.parent].kind == CellKind::Constant ? cell.other : cell.parent;
  }
  return test;
}

MemberKey Cells::key_of_place(CellId place) const {
  for (int links = 0; place && links < kMaxLinks; ++links) {
    const Cell& cell = (*this)[place];
    if (cell.kind == CellKind::Field) return {cell.name, cell.record, links > 0};
    place = cell.kind == CellKind::Pointee || cell.kind == CellKind::Offset ? cell.parent : cell.home;
  }
  return {};
}

MemberKey Cells::key_of_value(CellId value) const {
  while (value && (*this)[value].kind == CellKind::Offset) value = (*this)[value].parent;
  if (!value) return {};
  return key_of_place((*this)[value].kind == CellKind::Pointee ? (*this)[value].parent : (*this)[value].home);
}

bool Cells::graph_reaches(CellId tensor, CellId earlier) const {
  std::vector<CellId> found{tensor};
  for (size_t next = 0; next < found.size(); ++next) {
    if (found[next] == earlier) return true;
    for (const CellId input : (*this)[found[next]].inputs) {
      if (std::ranges::count(found, input) == 0) found.push_back(input);
    }
  }
  return false;
}

}  // namespace torchleak::native
