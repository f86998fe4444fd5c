// Composes summaries, bottom-up and on demand.
//
// Within a file they reach a fixed point. A call into another file uses the summary that reaches one file
// less far, so no summary needs the whole project, and none depends on the order in which threads ask.
#pragma once

#include "analysis/python/index/index.h"
#include "analysis/python/summaries/summary.h"

namespace torchleak {

// How many calls from file to file a summary sees through. Past that, code may use its arguments, and does no
// more.
enum class Horizon : uint8_t { Function = 1, Program = 3 };

// A script's work may lie several files below its top level. `entry` is open.
Horizon horizon_for(const Code& entry);

// Safe from any thread. It takes open codes.
class Summaries {
 public:
  explicit Summaries(Index& index)
      : index_(index), slots_(index.program), locks_(index.program.files().size()) {}

  const Summary& of(const Code& code, Horizon horizon);
  Digest digest_of_answer(const Question& question);

 private:
  class Solver;
  static constexpr size_t kLevels = static_cast<size_t>(Horizon::Program) + 1;

  struct Known {
    Summary summary;
    // Those that were solved together share it.
    std::shared_ptr<const Reads> reads;
  };
  struct Slot {
    std::atomic<const Known*> known = nullptr;
    Slot() = default;
    Slot(const Slot&) = delete;
    Slot& operator=(const Slot&) = delete;
    ~Slot() { delete known.load(); }
  };

  const Summary& at_level(const Code& code, size_t level);

  Index& index_;
  PerFunction<std::array<Slot, kLevels>> slots_;
  // A thread that holds one takes only those of lower levels.
  std::vector<std::array<std::mutex, kLevels>> locks_;
};

// What every run shares.
struct Knowledge {
  const Program& program;
  const Models& models;
  Index& index;
  Summaries& summaries;
};

}  // namespace torchleak
