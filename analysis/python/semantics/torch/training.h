// Optimizers, trainers, checkpoints and sharded weights.
#pragma once

#include "analysis/python/semantics/part.h"

namespace torchleak {

class Training : SemanticsPart {
 public:
  using SemanticsPart::SemanticsPart;

  Value make_optimizer(const LibraryCall& call);
  Value step(const LibraryCall& call);
  Value zero_grad(const LibraryCall& call);
  Value make_loader(const LibraryCall& call);
  Value load(const LibraryCall& call);
  Value load_state_dict(const LibraryCall& call);
  Value gather_state_dict(const LibraryCall& call);
  Value make_trainer(const LibraryCall& call);
  Value fit(const LibraryCall& call);
  Value gather(const LibraryCall& call);
  Value release(const LibraryCall& call);
  Value prepare(const LibraryCall& call);
  Value add_step_callback(const LibraryCall& call);
  Value run_loss_function(const LibraryCall& call);
  ObjectId state_dict(const LibraryCall& call, ObjectId module);

 private:
  void mark_state_dict(const Value& value);
};

}  // namespace torchleak
