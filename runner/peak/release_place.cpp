#include "runner/peak/release_place.h"

#include <algorithm>

#include "runner/peak/chain_parts.h"

namespace torchleak::runner {
namespace {

using Lines = Mentions::Lines;

bool has(Lines lines, uint32_t line) { return lines.first <= line && line <= lines.second; }

// 0 if there is none.
uint32_t first_in(const std::vector<uint32_t>& sorted, Lines lines) {
  const auto found = std::ranges::lower_bound(sorted, lines.first);
  return found != sorted.end() && has(lines, *found) ? *found : 0;
}

// The first load in these lines that no store comes before. Branches are taken to run.
uint32_t first_live_load(const Mentions& mentions, Lines lines) {
  const uint32_t store = first_in(mentions.stores, lines);
  return first_in(mentions.loads, {lines.first, store == 0 ? lines.second : store});
}

}  // namespace

ReleasePlace release_place(const Lifetime& life, const SeenHolder& holder, bool is_variable) {
  using When = ReleasePlace::When;
  // The graph keeps what it needs, and frees it as it goes. But the pass needs the way into the graph.
  const bool is_saved = life.is_last_read_by_backward() && !has_link(holder.chain.text, kGraphLink);
  ReleasePlace place{is_saved ? When::BeforeBackward : When::AfterLine, life.last_used_at};
  const uint32_t line = life.last_used_at.line;
  if (!is_variable || holder.chain.path != place.line.path || !has(holder.mentions.code, line)) return place;
  const Mentions& mentions = holder.mentions;
  // The variable must outlast a loop that reads it and never sets it.
  Lines done{line, place.when == When::BeforeBackward ? line - 1 : line};
  for (const Lines& loop : mentions.loops) {
    if (!has(loop, line) || first_in(mentions.stores, loop) != 0 || first_in(mentions.loads, loop) == 0)
      continue;
    done = {std::min(done.first, loop.first), std::max(done.second, loop.second)};
    place = {When::AfterLoop, {place.line.path, done.first}};
  }
  place.later_mention = first_live_load(mentions, {done.second + 1, mentions.code.second});
  for (const Lines& loop : mentions.loops) {
    // The next pass can name it before setting it.
    const bool goes_round = has(loop, line) && loop.first < done.first &&
                            first_in(mentions.stores, {done.second + 1, loop.second}) == 0;
    if (place.later_mention == 0 && goes_round)
      place.later_mention = first_live_load(mentions, {loop.first, done.first});
  }
  return place;
}

}  // namespace torchleak::runner
