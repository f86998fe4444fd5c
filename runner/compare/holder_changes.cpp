#include "runner/compare/holder_changes.h"

#include <cmath>

#include "runner/judge/holder_identity.h"

namespace torchleak::runner {
namespace {

// Searches fall on different steps in two runs, which blurs a holder's rate.
constexpr double kLeastFactor = 1.25;

using Holdings = std::vector<std::pair<Chain, Held>>;

// From the strictest: an edit may have changed an index, or moved the variable to another function or file.
constexpr std::array<Chain (*)(const Chain&), 3> kIdentities{
    [](const Chain& one) { return Chain{one.text, one.root, one.function, identity_of(one).path}; },
    identity_of, [](const Chain& one) { return Chain{identity_of(one).text, one.root}; }};

Fate fate_of(const Held& before, const Held& after) {
  const bool has_bytes = std::max(before.bytes, after.bytes) >= kLeastTensorRise;
  const double earlier = has_bytes ? before.bytes : before.count;
  const double later = has_bytes ? after.bytes : after.count;
  if (later > kLeastFactor * earlier) return Fate::Larger;
  return earlier > kLeastFactor * later ? Fate::Smaller : Fate::Same;
}

std::vector<HolderChange> matched(Holdings before, Holdings after) {
  std::vector<HolderChange> changes;
  for (const auto identity : kIdentities) {
    for (auto later = after.begin(); later != after.end();) {
      const auto earlier = std::ranges::find(before, identity(later->first),
                                             [&](const auto& one) { return identity(one.first); });
      if (earlier == before.end()) {
        ++later;
        continue;
      }
      changes.push_back(
          {later->first, fate_of(earlier->second, later->second), earlier->second, later->second});
      before.erase(earlier);
      later = after.erase(later);
    }
  }
  for (const auto& [chain, held] : after) changes.push_back({chain, Fate::New, {}, held});
  for (const auto& [chain, held] : before) changes.push_back({chain, Fate::Gone, held, {}});
  std::ranges::stable_sort(changes, {}, &HolderChange::fate);
  return changes;
}

Holdings holdings_of(const Process* process) {
  Holdings holdings;
  if (process == nullptr) return holdings;
  for (const GrowingHolder& holder : process->causes.holders) {
    const Amounts& rates = holder.per_step;
    const double count = holder.native_type.empty() ? rates.nodes + rates.hooks : rates.natives;
    holdings.emplace_back(holder.chain, Held{held_bytes(holder, process->growth), count});
  }
  return holdings;
}

Holdings holdings_of(const Peak& peak) {
  Holdings holdings;
  for (const auto& [chain, bytes] : peak.holders) holdings.emplace_back(chain, Held{bytes});
  return holdings;
}

bool may_hide_holders(const Process* process) {
  if (process == nullptr) return false;
  if (process->status != Status::Growth) return process->clock == nullptr;
  return process->causes.holders.empty();
}

}  // namespace

std::string_view name_of(Fate fate) {
  static constexpr std::array<std::string_view, 6> kNames{"new",  "larger", "smaller",
                                                          "gone", "same",   "unknown"};
  return kNames.at(static_cast<size_t>(fate));
}

std::vector<HolderChange> compare_growing_holders(const Process* before, const Process* after) {
  std::vector<HolderChange> changes = matched(holdings_of(before), holdings_of(after));
  for (HolderChange& change : changes) {
    if ((change.fate == Fate::New && may_hide_holders(before)) ||
        (change.fate == Fate::Gone && may_hide_holders(after)))
      change.fate = Fate::Unknown;
  }
  return changes;
}

std::vector<HolderChange> compare_holders(const Peak& before, const Peak& after) {
  std::vector<HolderChange> changes = matched(holdings_of(before), holdings_of(after));
  const double least = std::max(kLeastKept, std::max(before.bytes, after.bytes) / 100);
  std::erase_if(
      changes, [&](const HolderChange& one) { return std::abs(one.after.bytes - one.before.bytes) < least; });
  for (HolderChange& change : changes) {
    if (change.fate == Fate::Same)
      change.fate = change.after.bytes > change.before.bytes ? Fate::Larger : Fate::Smaller;
  }
  std::ranges::stable_sort(changes, std::greater(), [](const HolderChange& one) {
    return std::abs(one.after.bytes - one.before.bytes);
  });
  changes.resize(std::min(changes.size(), kMaxCauses));
  return changes;
}

}  // namespace torchleak::runner
