// Abstract memory locations. Every value is a cell too: a pointer is the cell that it points to.
//
// A struct or a container is a pointer to its storage, and all elements share that one cell. The same
// expression gives the same cell on every path, so the states of two paths can be compared.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "core/ids.h"
#include "core/symbol.h"

namespace torchleak::native {

using CellId = Id<struct CellTag>;
// Alternatives, or the elements of a container; sorted.
using Targets = std::vector<CellId>;

void add_target(Targets& targets, CellId cell);
void add_targets(Targets& targets, const Targets& more);

enum class CellKind : uint8_t {
  Context,  // one call, or one pass of a loop; the cells made in it are its children
  Constant,
  Variable,
  Global,
  Storage,  // a block or an object that the run saw being made
  Unknown,  // what a caller or unknown code provides
  Field,
  Pointee,  // what its parent held before the run wrote to it
  Offset,   // arithmetic on its parent
  Equal,    // a test of its parent against `other`
  Less,
  Not,
  Status,  // whether acquiring its parent failed
  Doubt,   // what unknown code made of that status
  Closure,
};

struct Cell {
  CellKind kind = CellKind::Unknown;
  CellId parent;
  CellId other;
  Symbol name;
  int64_t number = 0;

  // These are no part of its identity.
  bool holds_elements = false;
  bool is_library_result = false;
  bool is_tensor_data = false;
  // For a field, the class that declares it, if that is known.
  Symbol record;
  // The first place that it was stored in.
  CellId home;
  // It is taken to equal this in tests, as two calls of `x.size()` are.
  CellId same_as;
  // For a tensor, those that its graph reaches.
  Targets inputs;
  bool has_no_graph = false;
  bool is_view = false;
  // It is known not to hold indices.
  bool is_floating = false;
};

// A member of any object of a class.
struct MemberKey {
  Symbol field;
  // Empty if the class is not known.
  Symbol record;
  bool means_elements = false;

  bool empty() const { return field.empty(); }
  bool operator==(const MemberKey&) const = default;
  bool may_be(const MemberKey& other) const {
    return field == other.field && means_elements == other.means_elements &&
           (record == other.record || record.empty() || other.record.empty());
  }
};

class Cells {
 public:
  // Finds or makes it. References to cells stay valid.
  CellId intern(const Cell& cell);
  Cell& operator[](CellId id) { return cells_[id.index()]; }
  const Cell& operator[](CellId id) const { return cells_[id.index()]; }

  size_t size() const { return cells_.size(); }

  CellId constant(int64_t number) { return intern({.kind = CellKind::Constant, .number = number}); }
  CellId child(CellKind kind, CellId parent, Symbol name = {}) {
    return intern({.kind = kind, .parent = parent, .name = name});
  }
  CellId canonical(CellId id) const { return (*this)[id].same_as ? (*this)[id].same_as : id; }
  // The cell that it is a part of, or was reached from, if any.
  CellId container_of(CellId id) const;
  bool is_under(CellId id, CellId ancestor) const;
  // It stands for many: it is an element, or a part of one.
  bool is_repeated(CellId place) const;
  // The value that a chain of comparisons and negations is about.
  CellId subject_of_test(CellId test) const;
  // The field that a place is, or whose elements it is. Empty for any other place.
  MemberKey key_of_place(CellId place) const;
  // The key of the place that a value was found in.
  MemberKey key_of_value(CellId value) const;
  bool graph_reaches(CellId tensor, CellId earlier) const;

 private:
  std::deque<Cell> cells_;
  std::map<std::tuple<CellKind, CellId, CellId, size_t, int64_t>, CellId> ids_;
};

// It holds only cells that were there when it was made.
class CellSet {
 public:
  explicit CellSet(const Cells& cells) : is_in_(cells.size()) {}

  bool contains(CellId id) const { return id.index() < is_in_.size() && is_in_[id.index()]; }
  void insert(CellId id) {
    if (!contains(id)) members_.push_back(id);
    is_in_[id.index()] = true;
  }
  auto begin() const { return members_.begin(); }
  auto end() const { return members_.end(); }

 private:
  std::vector<bool> is_in_;
  std::vector<CellId> members_;
};

}  // namespace torchleak::native
