#include "runner/peak/unused.h"

#include "runner/judge/growth.h"
#include "runner/peak/chain_parts.h"

namespace torchleak::runner {
namespace {

constexpr size_t kMaxGroups = 64;
constexpr size_t kMaxListed = 12;
// Of the peak.
constexpr double kLeastShareAtPeak = 0.01;
constexpr double kLeastShareElsewhere = 0.1;
// Of the allocations, by number or by bytes. The last batch lingers for less while the next is made.
constexpr double kLeastShareOfRun = 0.25;
constexpr double kLeastShareOfChain = 0.75;

std::pair<Reason, Chain> change_for(const Retainer& retainer) {
  const auto& [reason, holder, release] = retainer;
  Chain chain = holder->chain;
  chain.text = container_of(release);
  switch (reason) {
    case Reason::Context: return {reason, {std::string(context_attribute(holder->chain.text))}};
    case Reason::Gradient: return {reason, {std::string(root_of(release))}};
    case Reason::Exception:
    case Reason::RetainedGraph:
    case Reason::ReplacedStorage: return {reason, {}};
    // While a graph is built, one variable of a library's calls after another leads to it.
    case Reason::UnusedGraph: return {reason, !holder->is_own && !chain.function.empty() ? Chain{} : chain};
    default: return {reason, chain};
  }
}

// `share` is that of the retainer's own chain. A model's weights have many.
std::string common_chain(const Retainer& retainer, double share) {
  if (share < kLeastShareOfChain && retainer.reason == Reason::Gradient)
    return std::string(root_of(retainer.release)) + ".*.grad";
  return share < kLeastShareOfChain && retainer.reason == Reason::Reference ? retainer.release
                                                                            : retainer.holder->expression;
}

// Of the blocks that the same code gave to the same holder, the one that was read longest after it was made.
using LatestReads = std::map<std::pair<size_t, Chain>, const Lifetime*>;

Time time_in_use(const Lifetime& life) { return life.last_use - life.birth; }

LatestReads latest_reads_of(const Timeline& timeline) {
  LatestReads reads;
  for (const Block& block : timeline.blocks) {
    if (!block.was_seen || block.holder == nullptr) continue;
    const Lifetime*& latest = reads[{block.life->origin, block.holder->chain}];
    if (latest == nullptr || time_in_use(*block.life) > time_in_use(*latest)) latest = block.life;
  }
  return reads;
}

// As the best weights so far, a replay buffer and a batch that some steps log are. The program cannot know
// which of them it will read.
bool is_kept_in_case(const Waste& waste, const LatestReads& reads, const Timeline& timeline) {
  const Lifetime& life = *waste.block->life;
  const auto found = reads.find({life.origin, waste.retainer.holder->chain});
  if (waste.retainer.reason != Reason::Reference || found == reads.end()) return false;
  const Lifetime& latest = *found->second;
  // Each entry of a table with names, and each weight, has its own reader.
  const bool is_sibling = latest.death == life.death &&
                          (waste.block->kind == Kind::Parameters || has_link(waste.expression, "['"));
  const double later_steps = timeline.steps_between(latest.birth, latest.last_use) -
                             timeline.steps_between(life.birth, life.last_use);
  return !is_sibling && time_in_use(latest) > time_in_use(life) &&
         (latest.last_used_at != life.last_used_at || later_steps > 1);
}

void add_release(Unused& unused, const Lifetime& last) {
  const auto& [reason, holder, release] = unused.retainer;
  unused.last_used_at = last.last_used_at;
  unused.release_place =
      release_place(last, *holder, reason == Reason::Reference && release == root_of(release));
  for (const auto& [variable, joins] : holder->others) {
    if (joins.size() >= release.size()) unused.other_holders.push_back(variable);
  }
}

class Grouper {
 public:
  Grouper(const std::vector<Waste>& waste, const Timeline& timeline) : waste_(waste), timeline_(timeline) {}

  std::vector<std::vector<size_t>> largest_groups() const {
    const LatestReads latest_reads = latest_reads_of(timeline_);
    std::map<std::pair<Reason, Chain>, std::pair<double, std::vector<size_t>>> by_change;
    for (size_t index = 0; index < waste_.size(); ++index) {
      const Waste& one = waste_[index];
      if (one.moments.count() == 0 || is_kept_in_case(one, latest_reads, timeline_)) continue;
      auto& [weight, members] = by_change[change_for(one.retainer)];
      weight += timeline_.weight_of(one.moments, one.bytes);
      members.push_back(index);
    }
    std::multimap<double, std::vector<size_t>, std::greater<>> by_weight;
    for (auto& [change, group] : by_change) by_weight.insert(std::move(group));
    std::vector<std::vector<size_t>> groups;
    for (auto& [weight, members] : by_weight) {
      if (groups.size() < kMaxGroups) groups.push_back(std::move(members));
    }
    return groups;
  }

  std::vector<double> curve_of(const std::vector<size_t>& members) const {
    Curve curve(timeline_.times.size());
    for (const size_t member : members) curve.add(waste_[member].moments, waste_[member].bytes);
    return curve.values();
  }

  double saving_of(const std::vector<double>& curve) const {
    double highest = 0;
    for (size_t moment = 0; moment < curve.size(); ++moment)
      highest = std::max(highest, timeline_.live[moment] - curve[moment]);
    return timeline_.live[timeline_.peak] - highest;
  }

  bool lasts(const std::vector<double>& curve, double least) const {
    double moments = 0;
    double allocated = 0;
    double all_allocated = 0;
    for (size_t moment = 0; moment < curve.size(); ++moment) {
      const double size = timeline_.born_at(timeline_.times[moment])->life->size;
      all_allocated += size;
      moments += curve[moment] >= least ? 1 : 0;
      allocated += curve[moment] >= least ? size : 0;
    }
    return moments >= kLeastShareOfRun * static_cast<double>(curve.size()) ||
           allocated >= kLeastShareOfRun * all_allocated;
  }

  // Some of it must be unused at that moment.
  Unused describe(const std::vector<size_t>& members, size_t moment) const {
    Unused unused{.members = members};
    std::map<const SeenHolder*, double> by_holder;
    std::vector<const Waste*> present;
    for (const size_t member : members) {
      const Waste& one = waste_[member];
      unused.births.push_back(one.block->life->birth);
      if (!one.moments.has(moment)) continue;
      present.push_back(&one);
      by_holder[one.retainer.holder] += one.bytes;
      unused.bytes += one.bytes;
      unused.lines.push_back(line_of(one.block->life->site, one.bytes, timeline_.trace));
      unused.was_cut_short |= one.was_cut_short;
    }
    unused.lines = merged(unused.lines);
    unused.is_accumulating = is_accumulating(members);
    unused.retainer = std::ranges::max(present, {}, [&](const Waste* one) {
                        return std::pair(one->retainer.holder->is_own, by_holder[one->retainer.holder]);
                      })->retainer;
    unused.expression = present.size() == 1
                            ? std::string(present.front()->expression)
                            : common_chain(unused.retainer, by_holder[unused.retainer.holder] / unused.bytes);
    if (unused.retainer.reason == Reason::UnusedGraph && !has_link(unused.expression, kGraphLink))
      unused.expression += kGraphLink;
    // It can all go once the last of it has been read.
    add_release(unused, *std::ranges::max(present, {}, &Waste::needed_until)->block->life);
    return unused;
  }

 private:
  bool is_accumulating(const std::vector<size_t>& members) const {
    std::map<Time, Time> first_idle_by_death;
    return std::ranges::any_of(members, [&](size_t member) {
      const Lifetime& life = *waste_[member].block->life;
      const Time first_idle =
          first_idle_by_death.try_emplace(life.death, waste_[member].needed_until).first->second;
      return timeline_.steps_between(first_idle, life.birth) > 0;
    });
  }

  const std::vector<Waste>& waste_;
  const Timeline& timeline_;
};

void keep_largest(std::vector<Unused>& list) {
  std::ranges::stable_sort(list, std::greater(), &Unused::bytes);
  list.resize(std::min(list.size(), kMaxListed));
}

}  // namespace

UnusedMemory group_waste(const std::vector<Waste>& waste, const Timeline& timeline) {
  const Grouper grouper(waste, timeline);
  const double peak = timeline.live[timeline.peak];
  const double least = std::max(kLeastKept, kLeastShareAtPeak * peak);
  UnusedMemory found;
  for (const std::vector<size_t>& members : grouper.largest_groups()) {
    const std::vector<double> curve = grouper.curve_of(members);
    const auto most = std::ranges::max_element(curve);
    // The figures of a damaged trace can be so large that rounding leaves some over.
    const auto is_there = [&](size_t moment) {
      return std::ranges::any_of(members, [&](size_t one) { return waste[one].moments.has(moment); });
    };
    if (curve[timeline.peak] >= least && is_there(timeline.peak)) {
      found.at_peak.push_back(grouper.describe(members, timeline.peak));
      found.at_peak.back().saving = grouper.saving_of(curve);
    } else if (*most >= std::max(kLeastKept, kLeastShareElsewhere * peak) && is_there(most - curve.begin()) &&
               grouper.lasts(curve, *most / 2)) {
      found.elsewhere.push_back(grouper.describe(members, most - curve.begin()));
    }
  }
  // Most loops keep the gradients until `zero_grad`. That is worth a word only where it raises the peak.
  const auto is_usual = [&](const Unused& one) {
    return one.retainer.reason == Reason::Gradient && one.saving < least &&
           !waste[one.members.front()].is_long_idle;
  };
  std::erase_if(found.at_peak, is_usual);
  std::erase_if(found.elsewhere, is_usual);
  keep_largest(found.at_peak);
  keep_largest(found.elsewhere);
  std::vector<size_t> all;
  for (const Unused& unused : found.at_peak)
    all.insert(all.end(), unused.members.begin(), unused.members.end());
  found.saving = grouper.saving_of(grouper.curve_of(all));
  return found;
}

}  // namespace torchleak::runner
