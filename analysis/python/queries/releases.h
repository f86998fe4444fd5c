// Statements that are meant to free memory, and what keeps them from doing so.
#pragma once

#include "analysis/python/queries/holders.h"
#include "analysis/python/summaries/summaries.h"

namespace torchleak {

// A `del`, an assignment of `None`, or a move to the host.
struct Release {
  Moment moment;
  ObjectId value;
  // Of the attribute, if it is one.
  ObjectId owner;
  // The collection, or the emptying of torch's cache, that follows it closely and shows its purpose.
  std::optional<Moment> reclaimed;
};

struct FailedRelease {
  Release release;
  // Nothing needs them any more.
  std::vector<NamedHolder> holders;
  // What goes on while the memory is still held. There is none if that is up to an unseen caller.
  Location work;
};

class ReleaseQueries : public QueryGroup {
 public:
  // What the answers depend on is added to `consulted`.
  ReleaseQueries(const Run& run, const Queries& queries, const Knowledge& knowledge, Dependencies& consulted)
      : QueryGroup(run, queries),
        models_(knowledge.models),
        program_(knowledge.program),
        consulted_(consulted) {}

  std::vector<Release> unbindings() const { return of_kind(EventKind::Unbound); }
  // Statements that copy a tensor to the host and drop the copy.
  std::vector<Release> dropped_copies() const;

  // The function is given the value, or a list of such, only to unbind its own name for it.
  bool unbinds_only_a_borrowed_name(const Release& release) const;
  std::optional<FailedRelease> failure_of(const Release& release) const;
  // The list that the loop goes over still has the layer, which the loop has just replaced in its model.
  std::optional<NamedHolder> work_list_of(const Release& release) const;
  // The model is in a cycle of its library's making, the function goes on, and no collection follows.
  bool waits_for_the_collector(const Release& release) const;
  // A reference that ends at this moment is deleted or cleared, and not replaced.
  static bool is_by_a_release(const Moment& dropped);
  // The model was moved to the host beforehand, so the device's memory is free.
  bool is_on_host(const Release& release) const;

 private:
  std::vector<Release> of_kind(EventKind kind) const;
  std::optional<Moment> reclaiming_after(const Moment& moment) const;
  std::optional<Moment> work_after(const Moment& moment) const;
  bool is_needed_later(const Release& release, const std::vector<NamedHolder>& holders) const;
  bool may_be_a_callback(const Code& code) const;
  bool is_sure(const NamedHolder& holder, const Release& release) const;
  std::vector<ObjectId> values_released_with(const Release& release) const;
  bool is_idle(const NamedHolder& holder, const Release& release) const;

  const Models& models_;
  const Program& program_;
  Dependencies& consulted_;
};

}  // namespace torchleak
