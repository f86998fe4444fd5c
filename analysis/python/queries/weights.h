// Second sets of a model's weights: copies, checkpoints, state dicts and gathered parameters.
#pragma once

#include "analysis/python/queries/growth.h"
#include "analysis/python/queries/retention.h"

namespace torchleak {

// Weights that each pass of a loop makes anew and keeps.
struct WeightSnapshot {
  enum class Kind : uint8_t { Copy, Gathered, DiscardedModel };

  Kind kind = Kind::Copy;
  // From what the holder keeps to the weights.
  Path path;
  // Both passes copied the same model.
  bool is_of_one_model = false;
};

// Whose memory a state dict holds.
enum class StateDictStorage : uint8_t {
  Shared,   // that of a model that is still alive
  Own,      // it was loaded or gathered, or its model is gone
  Unknown,  // an unknown function returned it
};

// A state dict made with `keep_vars=True`, still in use after its model is gone.
struct KeptParameters {
  Moment moment;
  ObjectId model;
};

// A sharded parameter's full data exists between these two moments.
struct Gathering {
  Moment began;
  Moment ended;
};

// A slice of a parameter, taken while it is gathered and still stored when it is released.
struct GatheredSlice {
  Store store;
  Gathering gathering;
};

// A gathering that no release follows.
struct OpenGathering {
  Moment moment;
  // A loop does it to parameters that it is handed one by one.
  bool is_for_all = false;
};

// A gathering that a manager's `__enter__` begins, and whose release its `__exit__` does not reach.
struct SkippedRelease {
  Moment began;
  // The `with` statement. There is none if the manager is run on its own, with its default options.
  Location entered;
  // The `return` that `__exit__` takes, if that comes before the release.
  Location left;
  Location release;
};

class WeightQueries : public QueryGroup {
 public:
  WeightQueries(const Run& run, const Queries& queries, const Models& models)
      : QueryGroup(run, queries), models_(models) {}

  // It shares storage with a module's weights, so it is alive anyway.
  bool is_shared_with_model(ObjectId id) const { return heap_[id].has(Trait::Weight); }
  bool is_copy(ObjectId id) const { return heap_[id].has(Trait::WeightCopy); }
  // The run read it from a file.
  bool is_checkpoint(ObjectId id) const {
    return heap_[id].has(Trait::Loaded) && !heap_[id].has(Trait::Assumed);
  }
  bool is_state_dict(ObjectId id) const { return heap_[id].has(Trait::StateDict); }
  // A state dict that the run was seen to make.
  bool is_new_state_dict(ObjectId id) const { return is_state_dict(id) && !heap_[id].has(Trait::Assumed); }

  std::optional<WeightSnapshot> snapshot_kept_by(const Growth& growth) const;
  // At the beginning of `scope`.
  StateDictStorage storage_of(ObjectId state_dict, ScopeId scope) const;
  std::vector<KeptParameters> kept_parameters() const;
  std::vector<GatheredSlice> gathered_slices() const;
  // Assigning to `.data` is not always a gathering, so it does not count here.
  std::vector<OpenGathering> open_gatherings() const;
  std::vector<SkippedRelease> skipped_releases() const;

 private:
  ObjectId source_of(ObjectId copy) const;
  bool is_of_deleted_model(const Object& dict, uint32_t time) const;
  std::optional<Gathering> gathering_of(ObjectId value) const;
  std::optional<SkippedRelease> skipped_release_of(const Event& began) const;

  const Models& models_;
};

}  // namespace torchleak
