// The state of one run, and the operations on its heap and timeline. It knows neither Python's rules nor
// torch's.
//
// Every allocation that is reached makes a new object. Variables are tracked along each path; the heap is
// shared by all paths, and the timeline tells which of its edges a path can see.
#pragma once

#include <map>
#include <utility>

#include "analysis/python/machine/budget.h"
#include "analysis/python/machine/frame.h"
#include "analysis/python/machine/run.h"
#include "core/scoped_value.h"

namespace torchleak {

using Inputs = std::span<const Value>;
using Traits = Flags<Trait>;

struct LoopState {
  ScopeId scope;
  bool is_second_pass = false;
  // What the pass has given to holders that outlive it. Only then can a second pass show growth.
  std::vector<ObjectId> added;
  std::vector<ObjectId> stored;
  bool has_unvisited_elements = false;
  // As in a list of callbacks. A second pass would have to invent another.
  bool has_one_known_element = false;
};

class Machine {
 public:
  explicit Machine(Run& run) : run_(run), heap_(run.heap), timeline_(run.timeline) {}

  // Where the run is.
  Frame* frame = nullptr;
  Site site;
  ScopeId scope = Timeline::kRoot;
  bool gradients = true;
  uint32_t time = 0;
  std::vector<const Frame*> stack;
  std::vector<LoopState> loops;
  Budget budget;
  // In a program or a run that trains, any value may yet prove to be part of a graph or a model.
  bool tracks_all = false;
  // A model or a leaf is in sight, or a framework passes in what has a graph.
  bool may_start_graphs = false;

  // The top level being run for real; other modules' names are evaluated on demand.
  const Code* running_module() const {
    return run_.entry.code->parent == nullptr ? run_.entry.code : nullptr;
  }
  Moment now() { return {.site = site, .time = ++time, .scope = scope}; }
  ScopeId open_scope(Scope opened, bool is_conditional = false);
  void record(EventKind kind, ObjectId subject, ObjectId other = {});
  // The run has come upon a model, its weights or a graph, so it deserves more.
  void note_model();
  // A limit has cut the work at this site.
  void record_cut(Limit limit);
  // A call that would have been followed was not.
  void note_unfollowed_call() { ++unfollowed_calls_; }
  // So far. Each leaves its callers incomplete.
  uint32_t unfollowed_calls() const { return unfollowed_calls_; }
  // Tells the loops that the holder outlives.
  void note_lasting_change(ScopeId holder_born_in, const Value& kept, bool grows = false);
  bool leaves_something_behind(const LoopState& loop) const;
  // Tells the branch that follows what its test has shown about an operand.
  void refine(size_t operand, const Value& if_true, const Value& if_false) const;

  ObjectId make(ObjectKind kind, Traits traits = {}, ObjectId origin = {});
  ObjectId unknown() { return make(ObjectKind::Unknown); }
  ObjectId plain();
  ObjectId plain_from(Inputs inputs);
  // A text that is made of counters or unique ids is one too.
  ObjectId text_from(Inputs parts);
  ObjectId constant(ir::Literal literal, Symbol text = {});
  ObjectId none() { return constant(ir::Literal::None); }
  ObjectId boolean(std::optional<bool> truth);
  ObjectId position(size_t index);
  ObjectId registry(Symbol name, const Api& api);
  ObjectId assume(ObjectId owner, EdgeKind kind, Slot slot, ObjectKind made = ObjectKind::Unknown);
  void learn_kind(ObjectId object, Receiver receiver);
  Symbol text_of(const Value& value) const;

  EdgeId link(ObjectId from, EdgeKind kind, ObjectId to, Slot slot = {}, bool grows = false);
  void link_all(ObjectId from, EdgeKind kind, const Value& to, Slot slot = {}, bool grows = false);
  Value read(ObjectId from, EdgeKind kind, Slot slot);
  void write(ObjectId from, EdgeKind kind, Slot slot, const Value& value, bool grows = false);
  void drop(EdgeId edge) { heap_.drop(edge, now(), timeline_); }
  bool is_present(EdgeId edge) const { return heap_.is_present(edge, scope, timeline_); }
  Value prefer_detached(const Value& value) const;

 private:
  template <typename Visit>
  void for_each_present(ObjectId from, EdgeKind kind, Slot slot, Visit visit);

  Run& run_;
  Heap& heap_;
  Timeline& timeline_;
  uint32_t unfollowed_calls_ = 0;

  // Objects that must be the same each time they are asked for.
  ObjectId plain_;
  std::array<ObjectId, 6> nameless_constants_;
  SymbolMap<ObjectId> integers_;
  SymbolMap<ObjectId> texts_;
  std::map<std::pair<const ir::Instruction*, uint64_t>, ObjectId> derived_plains_;
  std::unordered_map<Symbol, ObjectId> registries_;
};

}  // namespace torchleak
