// What a function does to its arguments, whoever calls it.
//
// A call is normally interpreted with its real arguments. The summary stands in for it where that
// would recurse or cost too much.
#pragma once

#include <bitset>
#include <mutex>

#include "analysis/models/models.h"
#include "analysis/python/index/name_index.h"
#include "analysis/python/machine/run.h"

namespace torchleak {

struct Summary {
  // One bit for each of the function's parameters.
  using Parameters = std::bitset<32>;

  // Stored, changed, emptied, hooked or handed to unknown code.
  Parameters touched;
  Parameters backpropagated;
  // The result's graph reaches theirs.
  Parameters attached_to_result;
  // The result is, holds or may have been computed from them.
  Parameters in_result;
  bool returns_plain = false;
  bool runs_backward = false;
  bool may_create_graph = false;
  bool may_retain_graph = false;
  Dependencies dependencies;
};

struct Knowledge;

// Computes each summary on first use. Safe from any thread.
class Summaries {
 public:
  explicit Summaries(const Program& program) : slots_(program.codes().size()) {}
  const Summary& of(const Code& code, const Knowledge& knowledge);

 private:
  struct Lazy {
    std::once_flag once;
    std::unique_ptr<Summary> summary;
  };
  std::vector<Lazy> slots_;
};

// What every run shares.
struct Knowledge {
  const Program& program;
  const Models& models;
  const NameIndex& names;
  // Null while a summary is computed, so that none depends on the order in which threads ask.
  Summaries* summaries;
};

}  // namespace torchleak
