#include "runner/peak/waste.h"

#include <unordered_map>

#include "runner/peak/chain_parts.h"

namespace torchleak::runner {
namespace {

// A block that has rested almost this long before may only be waiting for its turn.
constexpr double kLeastTimesLongestRest = 1.5;
constexpr double kLeastIdleSteps = 2;
// A program that catches a failure, and then does no more than this, has given up.
constexpr Time kAllocationsOfCleanUp = 16;

// The sighting that speaks for a block: the one furthest into its waste, since what holds it longest is what
// must let go.
struct Witness {
  const Search* search = nullptr;
  const Sighting* sighting = nullptr;
  const Block* block = nullptr;
  Time needed_until = 0;

  Time age() const { return search->time - needed_until; }
  const SeenHolder& holder() const { return search->holders[sighting->holder - 1]; }

  std::string_view expression() const {
    const auto found = search->expressions.find(sighting->birth);
    return found == search->expressions.end() ? holder().expression : found->second;
  }
};

// A replaced block is read again only in place of its owner's new one.
Time start_of_longest_rest(const Lifetime& life) {
  return life.gap_length > life.death - life.last_use ? life.gap_start : life.last_use;
}

class Witnesses {
 public:
  explicit Witnesses(const Timeline& timeline) {
    // With the last use before the searches in a row that found only small views.
    std::map<Time, Witness> views;
    for (const Search& search : timeline.trace.searches) {
      for (const Sighting& sighting : search.blocks) {
        const Block* block = timeline.born_at(sighting.birth);
        if (block == nullptr || sighting.holder == 0) continue;
        const Witness one{&search, &sighting, block, sighting.last_use};
        if (sighting.has(Sighting::Replaced) || sighting.last_use == block->life->last_use) offer(one);
        if (sighting.shown == 0) {
          views.erase(sighting.birth);
        } else {
          Witness& view = views.try_emplace(sighting.birth, one).first->second;
          view = {&search, &sighting, block, view.needed_until};
        }
      }
    }
    for (const auto& [birth, view] : views) offer(view);
    for (const auto& [birth, one] : by_birth_)
      by_state_[one.block->life->state][idle_time(*one.block->life)] = &one;
  }

  // Few steps are searched, so it is mostly that of a block which ended in the same state, after about as
  // long.
  const Witness* of(const Lifetime& life) const {
    const auto alike = by_state_.find(life.state);
    if (alike == by_state_.end()) return nullptr;
    if (const auto own = by_birth_.find(life.birth); own != by_birth_.end()) return &own->second;
    const Time idle = idle_time(life);
    const auto longer = alike->second.lower_bound(idle);
    if (longer == alike->second.begin()) return longer->second;
    const auto shorter = std::prev(longer);
    return longer == alike->second.end() || idle - shorter->first < longer->first - idle ? shorter->second
                                                                                         : longer->second;
  }

 private:
  static Time idle_time(const Lifetime& life) { return life.death - life.last_use; }

  void offer(const Witness& one) {
    // torch's own calls keep their arguments, so that sighting does not show who else does.
    if (one.sighting->has(Sighting::Argument) && !one.sighting->has(Sighting::Replaced)) return;
    Witness& best = by_birth_.try_emplace(one.sighting->birth, one).first->second;
    if (one.age() >= best.age()) best = one;
  }

  std::map<Time, Witness> by_birth_;
  std::unordered_map<size_t, std::map<Time, const Witness*>> by_state_;
};

// What one search tells of the chains that lead to blocks which are read later.
class ChainsInUse {
 public:
  ChainsInUse(const Search& search, const Timeline& timeline) {
    std::set<size_t> holders;
    for (const Sighting& sighting : search.blocks) {
      const Lifetime* life = timeline.journal.born_at(sighting.birth);
      if (life == nullptr || sighting.holder == 0) continue;
      if (life->last_use > sighting.last_use) holders.insert(sighting.holder - 1);
      if (!sighting.has(Sighting::Parameter)) continue;
      const Chain& chain = search.holders[sighting.holder - 1].chain;
      Time& last = last_uses_of_weights_[start_of(chain, root_of(chain.text).size())];
      last = std::max(last, life->last_use);
    }
    for (const size_t holder : holders) {
      const Chain& chain = search.holders[holder].chain;
      for (size_t end = 0; end < chain.text.size();)
        starts_.insert(start_of(chain, end = end_of_link(chain.text, end)));
    }
  }

  std::string release_of(const SeenHolder& holder) const {
    const std::string& text = holder.chain.text;
    size_t end = std::min(holder.whole.size(), text.size());
    while (end < text.size() && starts_.contains(start_of(holder.chain, end))) end = end_of_link(text, end);
    return text.substr(0, end);
  }

  // Of any weight behind the same variable.
  Time last_use_of_model(const Chain& chain) const {
    const auto found = last_uses_of_weights_.find(start_of(chain, root_of(chain.text).size()));
    return found == last_uses_of_weights_.end() ? 0 : found->second;
  }

 private:
  static Chain start_of(Chain chain, size_t length) {
    chain.text.resize(length);
    return chain;
  }

  std::set<Chain> starts_;
  std::map<Chain, Time> last_uses_of_weights_;
};

Reason reason_of(const Witness& witness, const std::string& release) {
  const Chain& chain = witness.holder().chain;
  const Block& block = *witness.block;
  if (witness.sighting->has(Sighting::Replaced)) return Reason::ReplacedStorage;
  if (chain.root == "exception") return Reason::Exception;
  if (chain.root == "cycle") return Reason::Cycle;
  if (has_link(chain.text, kContextLink)) return Reason::Context;
  if (witness.sighting->shown > 0) return Reason::View;
  const bool is_in_graph = has_link(chain.text, kGraphLink) && witness.sighting->has(Sighting::Saved);
  if (!is_in_graph || block.kind == Kind::Parameters)
    return release.ends_with(".grad") ? Reason::Gradient : Reason::Reference;
  return block.life->has(Lifetime::Saved) || has_link(chain.text, ".grad → graph") ? Reason::RetainedGraph
                                                                                   : Reason::UnusedGraph;
}

class WasteFinder {
 public:
  explicit WasteFinder(const Timeline& timeline) : timeline_(timeline), witnesses_(timeline) {}

  std::optional<Waste> waste_of(const Block& block) {
    const Lifetime& life = *block.life;
    const Witness* found = witnesses_.of(life);
    if (found == nullptr || life.has(Lifetime::Shared) || block.has(Sighting::InArray)) return std::nullopt;
    const Witness& witness = *found;
    const Sighting& sighting = *witness.sighting;
    const ChainsInUse& chains = chains_.try_emplace(witness.search, *witness.search, timeline_).first->second;
    const std::string release = chains.release_of(witness.holder());
    Waste waste{&block,
                {reason_of(witness, release), &witness.holder(), release},
                witness.expression(),
                life.last_use,
                {},
                life.size};
    if (waste.retainer.reason == Reason::ReplacedStorage) waste.needed_until = start_of_longest_rest(life);
    if (waste.retainer.reason == Reason::View) {
      waste.needed_until = std::min(life.last_use, life.birth + witness.needed_until - sighting.birth);
      waste.bytes *= 1 - sighting.shown / std::max(witness.block->life->size, sighting.shown);
    }
    waste.is_long_idle = timeline_.steps_between(waste.needed_until, life.death) >= kLeastIdleSteps;
    // The first layers are done before the last, but a model goes as a whole.
    if (block.kind == Kind::Parameters && !waste.is_long_idle && waste.retainer.reason == Reason::Reference)
      waste.needed_until = std::max(waste.needed_until, chains.last_use_of_model(witness.holder().chain));
    const bool outlasts_the_run = life.death >= timeline_.times.back() && waste.needed_until >= life.last_use;
    waste.is_doubtful = outlasts_the_run && is_cut_short();
    if (outlasts_the_run && !is_abandoned(waste)) return std::nullopt;
    waste.moments = {std::max(block.moments.first, timeline_.moment_after(waste.needed_until)),
                     block.moments.end};
    return waste;
  }

 private:
  bool is_cut_short() const {
    const Trace& trace = timeline_.trace;
    return !timeline_.journal.is_whole || trace.was_stopped ||
           (trace.failure && trace.failure->time + kAllocationsOfCleanUp >= timeline_.times.back());
  }

  // At the end of a run nothing is read again. That says something only of what was already lying idle.
  static bool is_abandoned(const Waste& waste) {
    const Lifetime& life = *waste.block->life;
    const bool has_a_job = waste.block->kind != Kind::Other || waste.block->has(Sighting::Buffer);
    if (waste.is_doubtful && has_a_job && !waste.is_long_idle) return false;
    const auto idle = static_cast<double>(life.death - waste.needed_until);
    return (!has_a_job && !waste.is_doubtful) ||
           idle > kLeastTimesLongestRest * static_cast<double>(life.gap_length);
  }

  const Timeline& timeline_;
  Witnesses witnesses_;
  std::map<const Search*, ChainsInUse> chains_;
};

}  // namespace

std::string_view name_of(Reason reason) {
  static constexpr std::array<std::string_view, 9> kNames{"reference",        "gradient",       "context",
                                                          "unused-graph",     "retained-graph", "view",
                                                          "replaced-storage", "exception",      "cycle"};
  return kNames.at(static_cast<size_t>(reason));
}

std::vector<Waste> find_waste(const Timeline& timeline) {
  WasteFinder finder(timeline);
  std::vector<Waste> found;
  for (const Block& block : timeline.blocks) {
    if (std::optional<Waste> waste = finder.waste_of(block)) found.push_back(std::move(*waste));
  }
  return found;
}

}  // namespace torchleak::runner
