// References that lead back to their start. Those through a graph are in hooks.h and functions.h.
#pragma once

#include "analysis/python/queries/retention.h"
#include "analysis/python/queries/stores.h"

namespace torchleak {

struct OwnerCycle {
  // The store that closes the cycle, and the whole cycle from there.
  Store store;
  Path path;
  // The oldest instance or tensor on it.
  ObjectId owner;
  // It runs only through containers and instances of the owner's class, as in a list, a tree or a graph.
  bool links_peers = false;
  // It runs through a variable that a closure captures.
  bool is_through_closure = false;
};

// An attribute that holds an undetached view of its own tensor closes a cycle through the view's base.
struct ViewCycle {
  Store store;
  // From the stored value to the view.
  Path path;
};

// A nested function that names itself.
struct RecursiveClosure {
  ObjectId closure;
  Moment moment;
  Path path;
  // The variable through which it reaches itself.
  Store binding;
  // The function that defines it.
  Symbol outer_name;
};

// A result that a cycle inside a library also holds.
struct LibraryCycle {
  Moment moment;
  // The garbage collector is run afterwards.
  bool is_collected = false;
  // The program empties the result.
  bool is_emptied = false;
  // The call has options, which can leave most of the weights out.
  bool may_be_partial = false;
};

class CycleQueries : public QueryGroup {
 public:
  using QueryGroup::QueryGroup;

  // Cycles through attributes and entries. Of those that a function ties around one owner, one stands for
  // all that run through a closure, and one for the rest.
  std::vector<OwnerCycle> through_attributes() const;
  // Some method clears one of the cycle's attributes, and code that is not followed may call it.
  bool is_undone_on_teardown(const OwnerCycle& cycle) const;
  // The owner's attribute that holds a model of an unseen caller, if the function that was given the model
  // makes the owner and ties the cycle through a closure or its result.
  std::optional<Store> model_pinned_by_factory(const OwnerCycle& cycle) const;
  std::vector<ViewCycle> through_views() const;
  // Functions that call each other appear once, as the first of them.
  std::vector<RecursiveClosure> through_captures() const;
  std::vector<LibraryCycle> inside_libraries() const;

 private:
  ObjectId owner_of(const Path& cycle) const;
  bool is_stored_by_custom_setter(const Edge& edge) const;
  bool links_peers(const Path& cycle, ObjectId owner) const;
  std::optional<Path> cycle_of_captures(ObjectId closure) const;
};

}  // namespace torchleak
