// Records the calls that make, fill and empty the keepers of libraries.
#pragma once

#include "analysis/python/semantics/part.h"

namespace torchleak {

class Keepers : public SemanticsPart {
 public:
  using SemanticsPart::SemanticsPart;

  // After a call of the library's function `name`.
  void note_function(Symbol name, const Arguments& arguments, const Value& result);
  // Before a call of a method, or of the object itself.
  void note_method(ObjectId receiver, Symbol name, const Arguments& arguments);
  // Code that was not followed empties some keeper.
  void note_unseen_release();
  bool is_keeper(ObjectId object) const { return makers_.contains(object); }

 private:
  bool is_bounded(const Keeper& keeper, const Arguments& arguments) const;
  KeeperCall& record(KeeperCall::Kind kind, const Keeper& keeper, ObjectId holder,
                     const Arguments& arguments);
  bool is_given_a_loader(const Arguments& arguments) const;
  Value sample_output(const Keeper& keeper, const Arguments& arguments);

  // For each keeper, the call that made it.
  std::unordered_map<ObjectId, size_t> makers_;
};

}  // namespace torchleak
