// Divides the live memory of each moment by kind and by holder.
#pragma once

#include "runner/peak/unused.h"

namespace torchleak::runner {

struct Band {
  // A kind's name, or a holder's chain. The chain is empty for all the smaller holders together.
  Chain name;
  bool is_unused = false;
  // For each column.
  std::vector<double> values;
  // When it is largest.
  std::vector<LiveLine> lines;
  // All its rises and falls, over the whole run.
  double unsteadiness = 0;
};

// A column stands for some moments in a row, and shows the highest of them.
struct Chart {
  std::vector<double> live;
  std::vector<Band> kinds;
  std::vector<Band> holders;
  size_t peak = 0;
  // The column after which each of these happened.
  std::optional<size_t> failure;
  std::map<size_t, double> ends_of_steps;
  // The run went on here with nothing new and no higher, and that part was not kept.
  std::set<size_t> gaps;
};

class Bands {
 public:
  Bands(const Timeline& timeline, const std::vector<Waste>& waste, const UnusedMemory& unused);

  // The largest first. The root of a chain is "graph" for saved activations, and "temporary" for what no
  // lasting reference holds.
  std::vector<LiveHolder> holders_at_peak() const;
  // `shown` must have the peak.
  Chart chart(Moments shown, const Clock* clock) const;

 private:
  struct Part {
    const Block* block = nullptr;
    Moments moments;
    double bytes = 0;
  };
  using Parts = std::vector<Part>;

  void add_in_use(const Part& part);
  Band band_of(const Parts& parts, const std::vector<size_t>& columns) const;
  std::vector<Band> holder_bands(const std::vector<size_t>& columns) const;
  void add_marks(Chart& chart, Moments shown, const Clock* clock) const;

  const Timeline& timeline_;
  std::array<Parts, kKinds> by_kind_;
  // By the chain, and by whether it is unused.
  std::map<std::pair<Chain, bool>, Parts> by_holder_;
};

}  // namespace torchleak::runner
