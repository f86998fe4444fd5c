// The questions that checks ask about one run. Each file of this folder answers one section.
#pragma once

#include <functional>

#include "analysis/python/machine/reach.h"
#include "analysis/python/queries/name_uses.h"
#include "analysis/python/summaries/summary.h"

namespace torchleak {

// References that lead from one object to another. It is empty when they are the same object.
struct Path {
  std::vector<EdgeId> edges;
  ObjectId end;
};

// Something that the first pass of a loop left behind is still held after the second, which did the same.
struct Growth {
  // The store in the first pass, and its counterpart in the second.
  EdgeId first;
  EdgeId second;
  ScopeId loop;
  // The second value replaced the first, but its graph reaches it. `kept` is that first tensor.
  bool is_chain = false;
  ObjectId kept;
};

// What becomes of the graph behind a tensor that is kept across the passes of a loop.
enum class GraphFate : uint8_t {
  Needed,       // a later backward uses it, or unseen code may
  Nodes,        // backward freed its tensors, or it never had any
  Activations,  // nothing frees its tensors
};

struct KeptGraph {
  ObjectId tensor;
  GraphFate fate = GraphFate::Needed;
  // The backward pass that went through the same graph in the same step, if one did.
  const BackwardPass* backward = nullptr;

  bool is_spent() const {
    return backward != nullptr && !backward->may_retain_graph && !backward->retains_graph;
  }
};

// A variable that stays bound through a training loop that never uses it.
struct Overstay {
  EdgeId variable;
  ScopeId loop;
  // The loop, or the call that leads to it, in the variable's own function.
  Location work;
};

// A parameter's full data exists between these two events.
struct Gathering {
  const Event* began = nullptr;
  const Event* ended = nullptr;
};

class Queries {
 public:
  using ObjectTest = std::function<bool(ObjectId)>;

  Queries(const Run& run, const Knowledge& knowledge)
      : run(run),
        heap(run.heap),
        timeline(run.timeline),
        models(knowledge.models),
        names_(knowledge.names),
        program_(knowledge.program) {}

  const Run& run;
  const Heap& heap;
  const Timeline& timeline;
  const Models& models;

  // retention.cpp
  // The shortest path of references that are never dropped. Globals and classes end the search.
  std::optional<Path> find_path(ObjectId from, const ObjectTest& is_goal,
                                const ObjectTest& may_pass = {}) const;
  // The same, through containers and closures only: what `from` holds itself, not through other objects.
  std::optional<Path> find_own(ObjectId from, const ObjectTest& is_goal) const;
  bool holds(ObjectId from, const ObjectTest& is_goal) const { return find_path(from, is_goal).has_value(); }
  // A tensor of some size, a model, or a copy of one.
  bool is_bulky(ObjectId object) const;
  // Bulky, and not just some tensor on the host, which is as likely an index table as data.
  bool is_heavy(ObjectId object) const;
  bool is_born_in(ObjectId object, ScopeId scope) const {
    return timeline.is_inside(heap[object].born.scope, scope);
  }
  // Something older than `scope`, or unknown code, still has it when `scope` ends.
  bool outlives(ObjectId object, ScopeId scope) const;
  // It is stored, returned or passed on, so unseen code can use it.
  bool is_handed_on(ObjectId object) const;
  // The same, even if a later call replaces it: unseen code may run in between.
  bool was_handed_on(ObjectId object) const;
  // The field or global that a container is, or is inside.
  EdgeId named_holder(ObjectId object) const;
  bool is_member_of_a_module(ObjectId object) const;
  // The object whose storage a view shares.
  ObjectId storage_of(ObjectId tensor) const;
  // A copy of a model or of its weights that `from` holds.
  std::optional<Path> find_weight_copy(ObjectId from) const;
  std::optional<Gathering> gathering_of(ObjectId value) const;

  // repetition.cpp
  // The loop that best shows that `scope` repeats: a visible one if there is any.
  ScopeId repetition_of(ScopeId scope) const;
  // Whether new objects like this one keep being made, and by what.
  std::optional<RepeatReason> repeat_reason_of(ObjectId object) const;
  // A public method of a module makes it and returns it, as a prediction.
  bool is_made_by_a_model(ObjectId object) const;
  bool is_visible(ScopeId loop) const { return loop && timeline[loop].reason == RepeatReason::Visible; }
  bool trains(ScopeId scope) const;
  // It goes over layers, time steps or tiles, within one use of a model.
  bool is_inside_a_model(ScopeId loop) const;
  // Both passes run one model, from outside any `forward`.
  bool reruns_a_model(ScopeId loop) const;
  // Its passes are steps of a job, as opposed to steps of building or running a model once.
  bool is_step_loop(ScopeId loop) const;
  bool evaluates(ScopeId scope) const;
  const Event* first_event(EventKind kind, ScopeId scope) const;
  // The run starts at a top level, so nothing about its callers is assumed.
  bool is_program() const { return run.entry.code->parent == nullptr; }

  // graphs.cpp
  // It requires grad and is no leaf.
  bool has_graph(ObjectId object) const;
  bool graph_reaches(ObjectId later, ObjectId earlier) const;
  ObjectSet graph_of(ObjectId tensor) const;
  // A visible backward pass that goes through the tensor.
  const BackwardPass* backward_through(ObjectId tensor) const;
  bool may_be_backpropagated_elsewhere(ObjectId tensor) const;
  std::optional<KeptGraph> kept_graph(const Growth& growth) const;

  // growth.cpp
  const std::vector<Growth>& growths() const;
  // Code that the loop does not visibly run may empty or replace the holder.
  bool may_be_drained(const Growth& growth) const;
  bool is_reset_elsewhere(EdgeId field, const Code* storing) const;
  // Reset to nothing, by `del` or `None`, in a method of the field's owner.
  bool is_cleared_elsewhere(EdgeId field) const;
  // The project calls `cache_clear` on a function of that name.
  bool clears_cache(ObjectId cache) const;
  // The stored values, both passes' alike, were made by a hook.
  bool is_in_hook(const Growth& growth) const;

  // overstay.cpp
  std::vector<Overstay> overstays(const ObjectTest& matters) const;

  // liveness.cpp
  // What could tell if `code` set the name to `None`.
  NameUses uses_of(const Code& code, Symbol name) const;
  // Whether anything could tell that the variable's value is freed before the work.
  Liveness liveness_of_value(const Overstay& overstay) const;

  // What the answers so far depended on, beyond the run.
  const Dependencies& consulted() const { return consulted_; }

 private:
  // What the visible backward passes do with a kept graph.
  struct BackwardUse {
    const BackwardPass* in_same_step = nullptr;
    bool needs_graph = false;
    bool is_retained_by_next_step = false;
  };

  const ObjectSet& requiring_grad() const;
  ObjectId graph_kept_by(const Growth& growth, ScopeId pass) const;
  BackwardUse backward_use(ObjectId tensor, const Growth& growth, ScopeId pass) const;
  GraphFate fate_without_backward(ObjectId tensor, ScopeId pass) const;
  bool adds_a_graph(const Growth& chain) const;
  GraphFate fate_after_backward(ObjectId tensor, const BackwardPass& backward, ScopeId pass) const;

  // Every function of the files that the run entered. The answer then depends on them all.
  std::vector<const Code*> consult_entered_files() const;

  const NameIndex& names_;
  const Program& program_;
  mutable std::optional<ObjectSet> requiring_grad_;
  mutable std::optional<ObjectSet> used_elsewhere_;
  mutable std::optional<std::vector<Growth>> growths_;
  mutable Dependencies consulted_;
};

}  // namespace torchleak
