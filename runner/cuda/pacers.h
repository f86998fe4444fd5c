// Counts steps where no Python agent does: by the kernel or the NVTX range that the user named, or else by
// every kernel and allocation site that repeats. The judge picks one.
#pragma once

#include <optional>

#include "runner/cuda/journal.h"

namespace torchleak::cuda {

struct Tick {
  uint64_t clock = 0;
  uint64_t step = 0;
  // --steps has been reached.
  bool is_last = false;
};

// Each function gives a tick only if a sample is due.
class Pacers {
 public:
  Pacers(const Settings& settings, Journal& journal) : settings_(settings), journal_(journal) {}

  std::optional<Tick> after_launch(std::string_view symbol);
  std::optional<Tick> at_acquisition(size_t site);
  std::optional<Tick> at_named_range();

  std::vector<uint64_t> step_counts() const;
  // Empty unless the named kernel or range never came.
  std::string why_no_steps() const;

 private:
  struct Pacer {
    uint64_t steps = 0;
    uint64_t sampled_step = 0;
    std::optional<uint64_t> clock;
  };
  struct Kernel {
    std::string name;
    bool is_named = false;
    Pacer pacer;
  };

  // `describe` gives the fields of its clock's record.
  std::optional<Tick> advance(Pacer& pacer, const std::function<Json()>& describe);

  const Settings& settings_;
  Journal& journal_;
  Pacer named_;
  std::map<std::string, Kernel, std::less<>> kernels_;
  std::map<size_t, Pacer> sites_;
  std::vector<const Pacer*> clocks_;
};

// "ops::scale", from the symbol of `void ops::scale<float>(float*, int)`.
std::string kernel_name(const std::string& symbol);
// As in the shell: `*`, `?` and `[...]`.
bool matches(const std::string& pattern, const std::string& name);

}  // namespace torchleak::cuda
