// Memory, known conditions and live resources along one path, or several that hold the same resources alike.
#pragma once

#include <set>
#include <utility>

#include "analysis/code.h"
#include "analysis/native/cells.h"

namespace torchleak::native {

// The result of an instruction: values, or the places that hold them.
struct Term {
  Targets cells;
  bool is_place = false;
};

// A resource that has been acquired and not yet released.
struct Holding {
  // The value that stands for it.
  CellId subject;
  // The path took a branch that may mean that acquiring it failed.
  bool is_doubtful = false;
  Site overwritten_at;
  // A `realloc` of it has failed.
  bool was_not_moved = false;
  // It was acquired before the run, so only losing its last pointer counts.
  bool is_assumed = false;
};

struct Fact {
  // The value is this constant, or else none of these.
  bool is_equal = false;
  Targets constants;
  int64_t least = INT64_MIN;
  int64_t most = INT64_MAX;

  bool operator==(const Fact&) const = default;
};

// A destructor that is due when its block ends.
struct Cleanup {
  CellId frame;
  CellId object;
  const ir::Instruction* instruction = nullptr;

  bool operator==(const Cleanup&) const = default;
};

// A stream-ordered free that the allocating stream has not been seen to wait for.
struct CrossStreamFree {
  CellId resource;
  Site site;
};

struct State {
  std::map<CellId, Targets> contents;
  // By frame and index.
  std::map<std::pair<CellId, uint32_t>, Term> temporaries;
  std::map<CellId, Fact> facts;
  std::map<CellId, Holding> resources;
  // Resources that the path has released or handed on.
  std::set<CellId> settled;
  // Those that it turned out not to have acquired.
  std::set<CellId> failed;
  // Unknown code can reach these.
  std::set<CellId> exposed;
  std::vector<Cleanup> cleanups;
  std::vector<CrossStreamFree> unordered_frees;
  Site thrown_at;
  // The latest branch tested what a library call returned.
  bool checks_a_call = false;
  // It showed that an acquisition had failed.
  bool finds_a_failure = false;

  Targets read(Cells& cells, CellId place) const;
  bool is_live(CellId value) const;
  bool is_held(CellId value) const;
  // Returns false if the path cannot go on with that outcome.
  bool assume(Cells& cells, CellId test, bool outcome);
  // If the value tells whether a resource was acquired, what is left of that once unknown code has had it.
  CellId doubt_from(Cells& cells, CellId value) const;
  void forget_facts_of(const Cells& cells, CellId test);
  // Everything that `starts` leads to. With `from_roots`, also what variables, globals and unknown code do.
  CellSet reach(const Cells& cells, const Targets& starts, bool from_roots) const;
  bool is_reachable(const Cells& cells, CellId place) const;
  bool holds_resources_like(const Cells& cells, const State& other) const;
  // `place` tells the unknowns made here from those of other joins.
  void join(Cells& cells, const State& other, CellId place);

 private:
  bool assume_equal(Cells& cells, CellId value, CellId constant, bool outcome);
  bool assume_less(const Cells& cells, const Cell& test, bool outcome);
  void forget_resources_of(const Cells& cells, CellId value);
};

}  // namespace torchleak::native
