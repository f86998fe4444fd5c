#include "runner/peak/bands.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "runner/peak/chain_parts.h"

namespace torchleak::runner {
namespace {

constexpr size_t kMaxColumns = 480;
constexpr size_t kMaxHolderBands = 7;
// Other blocks than tensors take up times too.
constexpr Time kLeastGap = 256;

Chain chain_of(const Block& block) {
  const SeenHolder* holder = block.holder;
  const bool is_lasting = block.kind <= Kind::OptimizerState || block.has(Sighting::Buffer);
  // The variables of a library's calls come and go, unless they lead to a model.
  const bool is_passing =
      holder == nullptr || (!is_lasting && ((!holder->is_own && !holder->chain.function.empty()) ||
                                            has_link(holder->chain.text, kGraphLink)));
  if (is_passing) return {"arguments and intermediate results", "temporary"};
  return {holder->whole, holder->chain.root, holder->chain.function, holder->chain.path};
}

size_t column_of(size_t moment, Moments shown) {
  return (moment - shown.first) * std::min(shown.count(), kMaxColumns) / shown.count();
}

}  // namespace

Bands::Bands(const Timeline& timeline, const std::vector<Waste>& waste, const UnusedMemory& unused)
    : timeline_(timeline) {
  std::map<const Block*, const Waste*> listed;
  for (const auto* list : {&unused.at_peak, &unused.elsewhere}) {
    for (const Unused& group : *list) {
      Chain chain = group.retainer.holder->chain;
      chain.text = group.expression;
      for (const size_t member : group.members) {
        const Waste& one = waste[member];
        listed[one.block] = &one;
        by_holder_[{chain, true}].push_back({one.block, one.moments, one.bytes});
      }
    }
  }
  for (const Block& block : timeline.blocks) {
    const auto& [first, end] = block.moments;
    const double size = block.life->size;
    by_kind_.at(static_cast<size_t>(block.kind)).push_back({&block, {first, block.kind_end}, size});
    if (block.kind_end < end)
      by_kind_.back().push_back({&block, {std::max(first, block.kind_end), end}, size});
    const auto found = listed.find(&block);
    add_in_use({&block, {first, found == listed.end() ? end : found->second->moments.first}, size});
    if (found != listed.end()) add_in_use({&block, found->second->moments, size - found->second->bytes});
  }
}

void Bands::add_in_use(const Part& part) {
  const auto& [block, moments, bytes] = part;
  if (bytes <= 0 || moments.count() == 0) return;
  const size_t saved_end = block->kind == Kind::Activations
                               ? std::clamp(block->kind_end, moments.first, moments.end)
                               : moments.first;
  if (moments.first < saved_end)
    by_holder_[{{"the autograd graph", "graph"}, false}].push_back(
        {block, {moments.first, saved_end}, bytes});
  if (saved_end < moments.end)
    by_holder_[{chain_of(*block), false}].push_back({block, {saved_end, moments.end}, bytes});
}

std::vector<LiveHolder> Bands::holders_at_peak() const {
  std::map<Chain, double> sums;
  for (const auto& [holder, parts] : by_holder_) {
    for (const Part& part : parts) {
      if (part.moments.has(timeline_.peak)) sums[holder.first] += part.bytes;
    }
  }
  std::vector<LiveHolder> holders;
  holders.reserve(sums.size());
  for (const auto& [chain, bytes] : sums) holders.push_back({chain, bytes});
  std::ranges::stable_sort(holders, std::greater(), &LiveHolder::bytes);
  return holders;
}

Band Bands::band_of(const Parts& parts, const std::vector<size_t>& columns) const {
  Curve curve(timeline_.times.size());
  for (const Part& part : parts) curve.add(part.moments, part.bytes);
  const std::vector<double> values = curve.values();
  Band band;
  for (const size_t moment : columns) band.values.push_back(values[moment]);
  for (size_t moment = 1; moment < values.size(); ++moment)
    band.unsteadiness += std::abs(values[moment] - values[moment - 1]);
  const size_t highest = std::ranges::max_element(values) - values.begin();
  for (const Part& part : parts) {
    if (part.moments.has(highest))
      band.lines.push_back(line_of(part.block->life->site, part.bytes, timeline_.trace));
  }
  band.lines = merged(band.lines);
  return band;
}

std::vector<Band> Bands::holder_bands(const std::vector<size_t>& columns) const {
  std::multimap<double, const decltype(by_holder_)::value_type*, std::greater<>> by_weight;
  for (const auto& entry : by_holder_) {
    double weight = 0;
    for (const Part& part : entry.second) weight += timeline_.weight_of(part.moments, part.bytes);
    by_weight.emplace(weight, &entry);
  }
  std::vector<Band> bands;
  Parts rest;
  for (const auto& [weight, entry] : by_weight) {
    if (bands.size() == kMaxHolderBands) {
      rest.insert(rest.end(), entry->second.begin(), entry->second.end());
      continue;
    }
    bands.push_back(band_of(entry->second, columns));
    std::tie(bands.back().name, bands.back().is_unused) = entry->first;
  }
  if (!rest.empty()) bands.push_back(band_of(rest, columns));
  // What changes least lies at the bottom, where it reads as level.
  std::ranges::stable_sort(bands, {}, &Band::unsteadiness);
  return bands;
}

void Bands::add_marks(Chart& chart, Moments shown, const Clock* clock) const {
  const auto column_at = [&](Time time) {
    const size_t moment = std::max<size_t>(timeline_.moment_after(time), 1) - 1;
    return shown.has(moment) ? std::optional(column_of(moment, shown)) : std::nullopt;
  };
  if (const auto& failure = timeline_.trace.failure) chart.failure = column_at(failure->time);
  const auto& windows = timeline_.journal.windows;
  for (const Step& step : clock == nullptr ? std::span<const Step>() : clock->steps) {
    const auto is_around = [&](const auto& window) {
      return window.first <= step.time && step.time <= window.second;
    };
    if (const auto column = column_at(step.time); column && std::ranges::any_of(windows, is_around))
      chart.ends_of_steps[*column] = step.step;
  }
  for (size_t index = 1; index < windows.size(); ++index) {
    const auto column = column_at(windows[index - 1].second);
    if (column && windows[index].first - windows[index - 1].second > kLeastGap) chart.gaps.insert(*column);
  }
}

Chart Bands::chart(Moments shown, const Clock* clock) const {
  const std::vector<double>& live = timeline_.live;
  std::vector<size_t> columns;
  for (size_t moment = shown.first; moment < shown.end; ++moment) {
    if (column_of(moment, shown) == columns.size()) columns.push_back(moment);
    if (live[moment] > live[columns.back()]) columns.back() = moment;
  }
  Chart chart{.holders = holder_bands(columns), .peak = column_of(timeline_.peak, shown)};
  for (const size_t moment : columns) chart.live.push_back(live[moment]);
  for (const Kind kind : {Kind::Parameters, Kind::OptimizerState, Kind::Gradients, Kind::Inputs,
                          Kind::Activations, Kind::Other}) {
    chart.kinds.push_back(band_of(by_kind_.at(static_cast<size_t>(kind)), columns));
    chart.kinds.back().name.text = name_of(kind);
  }
  add_marks(chart, shown, clock);
  return chart;
}

}  // namespace torchleak::runner
