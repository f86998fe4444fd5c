#include "runner/peak/waste.h"

#include "runner/peak/chain_parts.h"
#include "runner/peak/live_lines.h"
#include "runner/peak/witnesses.h"

namespace torchleak::runner {
namespace {

// A block that has rested almost this long before may only be waiting for its turn.
constexpr double kLeastTimesLongestRest = 1.5;
constexpr double kLeastIdleSteps = 2;
// One part in so many of the time for which a block lies idle.
constexpr Time kPartsOfPatience = 4;
constexpr Time kAllocationsOfStatement = 64;
// A program that catches a failure, and then does no more than this, has given up.
constexpr Time kAllocationsOfCleanUp = 16;

// A replaced block is read again only in place of its owner's new one.
Time start_of_longest_rest(const Lifetime& life) {
  return life.gap_length > life.death - life.last_use ? life.gap_start : life.last_use;
}

// For each start of a chain in one search, the last use of anything that it leads to.
class ChainUses {
 public:
  ChainUses(const Search& search, const Journal& journal) {
    std::vector<Time> by_holder(search.holders.size());
    for (const Sighting& sighting : search.blocks) {
      const Lifetime* life = journal.born_at(sighting.birth);
      if (life != nullptr && sighting.holder != 0)
        by_holder[sighting.holder - 1] = std::max(by_holder[sighting.holder - 1], life->last_use);
    }
    for (size_t holder = 0; holder < by_holder.size(); ++holder) {
      const Chain& chain = search.holders[holder].chain;
      for (size_t end = 0; end < chain.text.size();) {
        end = end_of_link(chain.text, end);
        Time& last = last_uses_[start_of(chain, end)];
        last = std::max(last, by_holder[holder]);
      }
    }
  }

  // The shortest start whose last use is by that time, with that use. Failing that, the whole chain and 0.
  std::pair<std::string, Time> release_of(const SeenHolder& holder, Time latest) const {
    const std::string& text = holder.chain.text;
    for (size_t end = std::min(holder.whole.size(), text.size());; end = end_of_link(text, end)) {
      const auto found = last_uses_.find(start_of(holder.chain, end));
      if (found != last_uses_.end() && found->second <= latest) return {text.substr(0, end), found->second};
      if (end == text.size()) return {text, 0};
    }
  }

 private:
  static Chain start_of(Chain chain, size_t length) {
    chain.text.resize(length);
    return chain;
  }

  std::map<Chain, Time> last_uses_;
};

Reason reason_of(const Witness& witness, const std::string& release, bool outlasts_the_run) {
  const Chain& chain = witness.holder().chain;
  const Block& block = *witness.block;
  if (witness.sighting->has(Sighting::Replaced)) return Reason::ReplacedStorage;
  if (chain.root == "exception") return Reason::Exception;
  if (chain.root == "cycle") return Reason::Cycle;
  if (has_link(chain.text, kContextLink)) return Reason::Context;
  if (witness.sighting->has(Sighting::Argument)) return Reason::UnusedGraph;
  if (witness.sighting->shown > 0) return Reason::View;
  const bool is_behind_graph = has_link(chain.text, kGraphLink);
  if (chain.text.ends_with(".grad") && !is_behind_graph && (release == chain.text || !outlasts_the_run))
    return Reason::Gradient;
  if (!is_behind_graph || !witness.sighting->has(Sighting::Saved) || block.kind == Kind::Parameters)
    return Reason::Reference;
  return block.life->has(Lifetime::Saved) || has_link(chain.text, ".grad → graph") ? Reason::RetainedGraph
                                                                                   : Reason::UnusedGraph;
}

class WasteFinder {
 public:
  explicit WasteFinder(const Timeline& timeline) : timeline_(timeline), witnesses_(timeline) {}

  std::optional<Waste> waste_of(const Block& block) {
    const Lifetime& life = *block.life;
    const Witness* witness = witnesses_.of(life);
    if (witness == nullptr || life.has(Lifetime::Shared) || block.has(Sighting::InArray)) return std::nullopt;
    const bool outlasts_the_run = life.death >= timeline_.times.back();
    const auto [release, delay] = release_of(life, *witness);
    const Reason reason = reason_of(*witness, release, outlasts_the_run);
    Waste waste{&block,   {reason, &witness->holder(), release}, witness->expression(), life.last_use, {},
                life.size};
    if (reason == Reason::Reference) waste.needed_until = std::max(life.last_use + delay, end_of_line(life));
    if (reason == Reason::UnusedGraph) waste.needed_until += witnesses_.time_as_argument(life);
    if (reason == Reason::ReplacedStorage) waste.needed_until = start_of_longest_rest(life);
    if (const Sighting& sighting = *witness->sighting; reason == Reason::View) {
      waste.needed_until = std::min(life.last_use, life.birth + witness->needed_until - sighting.birth);
      waste.bytes *= 1 - sighting.shown / std::max(witness->block->life->size, sighting.shown);
    }
    waste.is_long_idle = timeline_.steps_between(waste.needed_until, life.death) >= kLeastIdleSteps;
    if (outlasts_the_run && waste.needed_until >= life.last_use) {
      waste.was_cut_short = is_cut_short();
      if (!is_abandoned(waste)) return std::nullopt;
    }
    waste.moments = {std::max(block.moments.first, timeline_.moment_after(waste.needed_until)),
                     block.moments.end};
    return waste;
  }

 private:
  // A model or a table goes as a whole, if the rest of it is done with soon after. Gives how much later that
  // is.
  std::pair<std::string, Time> release_of(const Lifetime& life, const Witness& witness) {
    Time patience = (life.death - life.last_use) / kPartsOfPatience;
    if (const Time peak = timeline_.times[timeline_.peak]; life.last_use < peak && peak <= life.death)
      patience = std::min(patience, peak - life.last_use - 1);
    const Time seen_use = witness.block->life->last_use;
    const ChainUses& uses =
        uses_.try_emplace(witness.search, *witness.search, timeline_.journal).first->second;
    const auto [release, last_use] = uses.release_of(witness.holder(), seen_use + patience);
    return {release, std::max<Time>(0, last_use - seen_use)};
  }

  // A statement can go on allocating after it has read a variable, and nothing can be deleted meanwhile.
  Time end_of_line(const Lifetime& life) const {
    const auto is_on_it = [&](const Lifetime& other) {
      return line_of(other.site, 0, timeline_.trace).own() == life.last_used_at;
    };
    Time end = life.last_use;
    if (life.is_last_read_by_backward() || is_on_it(life)) return end;
    for (size_t moment = timeline_.moment_after(end); moment < timeline_.times.size(); ++moment) {
      const Time time = timeline_.times[moment];
      if (time > std::min(life.death, life.last_use + kAllocationsOfStatement) ||
          !is_on_it(*timeline_.born_at(time)->life))
        break;
      end = time;
    }
    return end;
  }

  bool is_cut_short() const {
    const Trace& trace = timeline_.trace;
    return !timeline_.journal.is_whole || trace.was_stopped ||
           (trace.failure && trace.failure->time + kAllocationsOfCleanUp >= timeline_.times.back());
  }

  // At the end of a run nothing is read again. That says something only of what was already lying idle.
  static bool is_abandoned(const Waste& waste) {
    const Block& block = *waste.block;
    const bool has_a_job = block.kind != Kind::Other || block.has(Sighting::Buffer);
    if (waste.was_cut_short && has_a_job && !waste.is_long_idle) return false;
    const bool is_read_in_every_step = block.kind == Kind::Parameters || block.kind == Kind::OptimizerState ||
                                       block.kind == Kind::Inputs || block.has(Sighting::Buffer);
    const auto idle = static_cast<double>(block.life->death - waste.needed_until);
    return (!is_read_in_every_step && !waste.was_cut_short) ||
           idle > kLeastTimesLongestRest * static_cast<double>(block.life->gap_length);
  }

  const Timeline& timeline_;
  Witnesses witnesses_;
  std::map<const Search*, ChainUses> uses_;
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
