// Tells steady growth from warm-up, noise and a plateau.
#pragma once

#include <functional>
#include <vector>

namespace torchleak::runner {

struct Point {
  double step = 0;
  double value = 0;
};

// In order of steps.
using Series = std::vector<Point>;

// Leaves out the first step, which is warm-up.
template <typename Record, typename Value>
Series series_of(const std::vector<Record>& records, Value value) {
  Series series;
  for (const Record& record : records) {
    if (record.step > 1) series.push_back({record.step, std::invoke(value, record)});
  }
  return series;
}

// The rise per step, or 0. The lowest values of the three thirds must rise twice, by `least` a step, and in
// all by more than twice the `noise`. Lowest values ignore what a step or an epoch gives back.
double steady_rise(const Series& series, double least, double noise = 0);
// The same for figures that drift by themselves: they must also rise between nearly all neighbours.
double unbroken_rise(const Series& series, double least);
// From the first point to the last, never negative.
double slope(const Series& series);
// The typical fall between neighbours, if falls are common, as when batches differ in size. Else 0.
double noise_of(const Series& series);
// It rose, and then stood still for much longer than it ever had: a cache or a queue is full.
bool has_levelled_off(const Series& series);
// The points before it first gives back a quarter of its rise. Sparse samples of a list that is emptied now
// and then can look like growth, but for such a fall.
Series until_drained(const Series& series, double least_fall = 0);
bool is_drained(const Series& series, double least_fall = 0);
double lowest(const Series& series);
double highest(const Series& series);
double median(const Series& series);

}  // namespace torchleak::runner
