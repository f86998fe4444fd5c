#include "runner/judge/holders.h"

#include <algorithm>

#include "runner/judge/gpu_growth.h"
#include "runner/judge/host_growth.h"

namespace torchleak::runner {
namespace {

// About what a graph node or a tensor takes on the heap.
constexpr double kBytesPerPart = 512;
constexpr std::string_view kAnyEntry = "[*]";

bool is_host(Memory memory) {
  return memory == Memory::Heap || memory == Memory::PythonObjects || memory == Memory::Rest;
}

double weight_of(const Amounts& amounts, Memory memory) {
  if (memory == Memory::Graph) return amounts.nodes + amounts.hooks;
  if (memory == Memory::GpuHandles) return amounts.natives;
  if (memory == Memory::Extensions) return amounts.arrays;
  return is_host(memory) ? amounts.python + amounts.arrays + kBytesPerPart * amounts.blocks
                         : amounts.bytes - amounts.arrays;
}

// What grows, as each sample saw it.
double figure_at(const Sample& sample, const Growth& growth, const Clock& clock, const Trace& trace) {
  const Memory memory = growth.leader().value_or(Memory::Tensors);
  if (memory == Memory::Graph) return sample.nodes + sample.hooks;
  const auto here = [&](const Series& series) {
    const auto same = std::ranges::find(series, sample.step, &Point::step);
    return same == series.end() ? 0 : same->value;
  };
  if (memory == Memory::GpuHandles) return here(handle_series(clock, trace));
  if (memory == Memory::Rest) return sample.rest;
  if (is_host(memory) || memory == Memory::Extensions) return sample.other + kBytesPerObject * sample.objects;
  double bytes = 0;
  double by_site = 0;
  for (const auto& [site, rise] : growth.sites) {
    if (site >= trace.sites.size() || !trace.sites[site].is_tensor()) continue;
    by_site += rise.per_step;
    bytes += sample.sites.contains(site) ? sample.sites.at(site).bytes : 0;
  }
  if (2 * by_site < growth.tensors) bytes = sample.live + sample.shared;
  return bytes + (growth.gpu_memory > 0 ? here(judged_series(clock, trace, &GpuUse::bytes)) : 0);
}

struct SampledHolders {
  const Sample* sample = nullptr;
  const Holders* holders = nullptr;
  double figure = 0;

  Holding at(const Chain& chain) const {
    const auto found = holders->find(chain);
    return found == holders->end() ? Holding{} : found->second;
  }
};

using Searches = std::vector<SampledHolders>;

// Those during the growth, and if they are too few, the last before it.
Searches since(Searches searches, double onset) {
  while (searches.size() > 2 && searches.front().sample->step < onset) searches.erase(searches.begin());
  return searches.size() > 1 && searches.back().figure > searches.front().figure ? searches : Searches{};
}

// It gains in most of the stretches in which memory does, so a variable that was set once is not blamed.
template <typename Weight>
bool rises_along(const Chain& chain, const Searches& searches, Weight weight) {
  const double least =
      (searches.back().figure - searches.front().figure) / 100 / static_cast<double>(searches.size());
  int balance = 0;
  for (size_t index = 1; index < searches.size(); ++index) {
    if (searches[index].figure - searches[index - 1].figure <= least) continue;
    balance += weight(searches[index].at(chain)) > weight(searches[index - 1].at(chain)) ? 1 : -1;
  }
  // What each epoch empties is no larger at the end than it was in the first half.
  const double middle = (searches.front().sample->step + searches.back().sample->step) / 2;
  double early = 0;
  for (const SampledHolders& search : searches) {
    if (search.sample->step <= middle) early = std::max(early, weight(search.at(chain)));
  }
  const double last = weight(searches.back().at(chain));
  return balance > 0 && 8 * (last - early) > last - weight(searches.front().at(chain));
}

GrowingHolder measure(const Chain& chain, const Searches& searches, const Growth& growth, Memory memory) {
  const Holding first = searches.front().at(chain);
  const Holding last = searches.back().at(chain);
  const double end = searches.back().sample->step;
  const double steps = end - std::max(searches.front().sample->step, end > growth.onset ? growth.onset : 0);
  GrowingHolder holder{.chain = chain, .native_type = last.native_type};
  if (!last.expression.empty()) holder.chain.text = last.expression;
  for (const SampledHolders& search : searches) {
    if (const std::shared_ptr<const Way> way = search.at(chain).way) holder.last_way = way;
    if (!holder.first_way) holder.first_way = holder.last_way;
  }
  for (const auto& [key, amount] : kAmounts)
    holder.per_step.*amount = std::max(0.0, last.*amount - first.*amount) / steps;
  const double gain = weight_of(last, memory) - weight_of(first, memory);
  holder.share = gain / (searches.back().figure - searches.front().figure);
  // Its entries must not grow themselves, nor the number of deques.
  const double usual_entry = first.queued > 0 ? weight_of(first, memory) / first.queued : gain;
  if (last.queued > first.queued && (first.limit == 0 || first.limit == last.limit) &&
      weight_of(last, memory) <= 2 * usual_entry * last.queued) {
    holder.queued = last.queued;
    holder.limit = last.limit;
  }
  return holder;
}

bool lies_behind(const Chain& inner, const Chain& outer) {
  const std::string_view rest =
      std::string_view(inner.text).substr(std::min(outer.text.size(), inner.text.size()));
  return std::tie(inner.function, inner.path) == std::tie(outer.function, outer.path) &&
         inner.text.starts_with(outer.text) && rest.find_first_of(".[ ") == 0;
}

// Python's bytes are counted at each container on the way. The one to name is the outermost that gains
// entries.
void keep_one_of_nested(std::vector<GrowingHolder>& holders) {
  const auto gains_entries = [](const GrowingHolder& one) { return one.per_step.entries > 0; };
  const std::vector<GrowingHolder> all = holders;
  for (GrowingHolder& holder : holders) {
    for (const GrowingHolder& other : all) {
      if (!lies_behind(other.chain, holder.chain)) continue;
      holder.per_step.arrays += gains_entries(holder) ? other.per_step.arrays : 0;
      if (other.per_step.python == 0 && gains_entries(holder)) holder.share += other.share;
    }
  }
  std::erase_if(holders, [&](const GrowingHolder& holder) {
    return std::ranges::any_of(all, [&](const GrowingHolder& other) {
      return (gains_entries(other) && lies_behind(holder.chain, other.chain)) ||
             (!gains_entries(holder) && 2 * other.share > holder.share &&
              lies_behind(other.chain, holder.chain));
    });
  });
}

// All that an entry of the growing container holds is put down to the entry.
void add_by_entry(GrowingHolder holder, std::vector<GrowingHolder>& holders) {
  std::string& text = holder.chain.text;
  if (const size_t entry = text.find(kAnyEntry); entry != std::string::npos)
    text.resize(entry + kAnyEntry.size());
  if (std::ranges::find(holders, holder.chain, &GrowingHolder::chain) == holders.end())
    holders.push_back(holder);
}

std::vector<GrowingHolder> garbage_holders(const Growth& growth, const Clock& clock) {
  std::map<Chain, double> bytes;
  double total = 0;
  for (const Sample& sample : clock.samples) {
    for (const auto& [chain, amounts] : sample.garbage) {
      bytes[chain] += amounts.bytes;
      total += amounts.bytes;
    }
  }
  std::vector<GrowingHolder> holders;
  for (const auto& [chain, part] : bytes) {
    const double share = part / std::max(total, 1.0);
    if (share >= kLeastShare) holders.push_back({chain, {.bytes = share * growth.garbage}, share});
  }
  return holders;
}

GrowingHolders live_holders(const Growth& growth, const Clock& clock, const Trace& trace, Memory memory) {
  Searches all;
  Searches deep;
  // For each chain, whether a search from the user's own variables finds it.
  std::map<Chain, bool> is_near;
  for (const Sample& sample : clock.samples) {
    if (!sample.holders || (is_host(memory) && clock.has_sites_in_steps && !sample.is_weighed)) continue;
    all.push_back({&sample, &*sample.holders, figure_at(sample, growth, clock, trace)});
    if (sample.is_deep) deep.push_back(all.back());
    for (const auto& [chain, holding] : *sample.holders) is_near[chain] |= !sample.is_deep;
  }
  all = since(all, growth.onset);
  deep = since(deep, growth.onset);
  GrowingHolders found{.were_compared = !all.empty(), .were_compared_deeply = !deep.empty()};
  std::vector<GrowingHolder> opaque;
  for (const auto& [chain, near] : is_near) {
    const Searches& searches = near ? all : deep;
    if (searches.empty()) continue;
    GrowingHolder holder = measure(chain, searches, growth, memory);
    if (holder.per_step.natives > 0 && (near || searches.size() > 2) &&
        rises_along(chain, searches, std::mem_fn(&Amounts::natives)))
      opaque.push_back(holder);
    if (memory != Memory::GpuHandles) holder.native_type.clear();
    // A search makes Python create some objects, which the next one then finds.
    const bool is_weighed_only =
        holder.per_step.python > 0 && holder.per_step.entries + holder.per_step.blocks == 0;
    if (is_weighed_only && (!near || searches.size() < 3 || holder.share < 0.2)) continue;
    if (holder.share > 0 &&
        rises_along(chain, searches, [&](const Amounts& one) { return weight_of(one, memory); }))
      found.holders.push_back(holder);
  }
  if (is_host(memory)) keep_one_of_nested(found.holders);
  double explained = 0;
  for (const GrowingHolder& holder : found.holders) explained += holder.share;
  // A small leak must not be lost behind a large queue.
  const bool has_queue =
      std::ranges::any_of(found.holders, [](const GrowingHolder& one) { return one.limit > 0; });
  std::erase_if(found.holders, [&](const GrowingHolder& one) {
    return one.share < kLeastShare && !(has_queue && weight_of(one.per_step, memory) >= kLeastTensorRise);
  });
  if (explained < 0.5) {
    for (const GrowingHolder& holder : opaque) add_by_entry(holder, found.holders);
  }
  return found;
}

}  // namespace

double held_bytes(const GrowingHolder& holder, const Growth& growth) {
  const bool is_on_heap = is_host(growth.leader().value_or(Memory::Tensors));
  return is_on_heap ? holder.per_step.python + holder.per_step.arrays : holder.per_step.bytes;
}

GrowingHolders holders_of(const Growth& growth, const Clock& clock, const Trace& trace) {
  const std::optional<Memory> memory = growth.leader();
  // No Python object owns a freed block.
  if (!memory || memory == Memory::PendingFrees) return {};
  GrowingHolders found = memory == Memory::Garbage ? GrowingHolders{garbage_holders(growth, clock)}
                                                   : live_holders(growth, clock, trace, *memory);
  std::ranges::stable_sort(found.holders, std::greater(), &GrowingHolder::share);
  return found;
}

}  // namespace torchleak::runner
