// Who still holds a value at some moment, found by walking references backwards from it.
#pragma once

#include "analysis/python/queries/retention.h"
#include "analysis/python/queries/stores.h"

namespace torchleak {

enum class HoldsBy : uint8_t { Reference, Parameters, Graph, View };

struct NamedHolder {
  // The variable, the global or the attribute.
  Store name;
  // From its value to the one that is held.
  Path path;
  HoldsBy way = HoldsBy::Reference;
};

// A stretch of the run through which a holder has to last.
struct Stretch {
  Moment from;
  uint32_t until = UINT32_MAX;
  // The object whose attribute is released, if any.
  ObjectId owner;
  // The attributes that the code at hand resets, on objects that the run may not be able to tell.
  std::vector<Symbol> reset_attributes;
};

class HolderQueries : public QueryGroup {
 public:
  using QueryGroup::QueryGroup;

  // Nearest first. The attributes of the owner count as names, and so do those of an object of which one is
  // reset.
  std::vector<NamedHolder> of(ObjectId value, const Stretch& stretch) const;
  // The model's layers and parameters that the run has seen, and the model itself.
  std::vector<ObjectId> parts_of(ObjectId model) const;

 private:
  bool lasts(EdgeId id, const Stretch& stretch) const;
  bool is_name(const Edge& edge, const Stretch& stretch) const;
  std::optional<HoldsBy> way_over(const Edge& edge, HoldsBy so_far) const;
};

}  // namespace torchleak
