// Finds growth that lasts to the end of a series, whether it is steady, begins late or comes in stairs.
#pragma once

#include "runner/judge/trend.h"

namespace torchleak::runner {

constexpr double kMebibyte = 1 << 20;

struct Rise {
  // 0 if there is none.
  double per_step = 0;
  // The last step before it.
  double onset = 0;
  // What it has come to.
  double height = 0;
  // How many separate times it rose; 1 if it never paused.
  size_t stairs = 0;

  explicit operator bool() const { return per_step > 0; }
};

// What it takes to be more than chance.
struct Demands {
  double per_step = 0;
  size_t stairs = 2;
  // For a rise without a pause: how many points it must span, where the series has twice as many.
  size_t points = 6;
};

// Only what is never given back counts, so that neither noise nor a list that each epoch empties is a rise.
Rise lasting_rise_of(const Series& series, const Demands& demands);
// As if its largest fall had not been, if that gave back far more than had risen before it.
Series without_large_free(Series series);

// The indexes of its lowest and its highest point.
struct Climb {
  size_t foot = 0;
  size_t top = 0;
};

// The stretches in which it rises, each until a quarter of that rise is given back or the series ends.
std::vector<Climb> climbs_of(const Series& series);

}  // namespace torchleak::runner
