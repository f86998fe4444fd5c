#include "app/output/peak_json.h"

#include "app/output/places.h"
#include "app/output/release_advice.h"

namespace torchleak {
namespace {

constexpr size_t kMaxEntries = 100;

Json place_json(const runner::LiveLine& line) { return line_json(line.place, line.caller); }

Json chain_json(const runner::Chain& chain) {
  return {{"chain", chain.text}, {"root", chain.root}, {"function", chain.function}};
}

Json lines_json(const std::vector<runner::LiveLine>& lines) {
  Json json = Json::array();
  for (const runner::LiveLine& line : lines) {
    if (json.size() < kMaxEntries) json.emplace_back(place_json(line))["bytes"] = whole(line.bytes);
  }
  return json;
}

Json holders_json(const std::vector<runner::LiveHolder>& holders) {
  Json json = Json::array();
  for (const auto& [chain, bytes] : holders) {
    if (json.size() < kMaxEntries)
      json.emplace_back(chain_json(chain))
          .update({{"path", shown_source(chain.path)}, {"bytes", whole(bytes)}});
  }
  return json;
}

Json unused_json(const std::vector<runner::Unused>& list) {
  Json json = Json::array();
  for (const runner::Unused& unused : list) {
    const auto& [reason, holder, release] = unused.retainer;
    Json& entry = json.emplace_back(chain_json(holder->chain));
    entry["chain"] = unused.expression;
    entry.update(place_json(unused.lines.front()));
    entry.update({{"bytes", whole(unused.bytes)},
                  {"saving_bytes", whole(unused.saving)},
                  {"reason", name_of(reason)},
                  {"release", release},
                  {"also_held_by", unused.other_holders},
                  {"last_use", line_json(unused.last_used_at)},
                  {"certain", unused.is_certain()},
                  {"advice", advice_for(unused)}});
  }
  return json;
}

Json step_json(double step) { return step > 0 ? Json(whole(step)) : Json(); }

std::string_view side_name(bool is_on_device) { return is_on_device ? "gpu" : "host"; }

}  // namespace

Json peak_json(const runner::Peak& peak) {
  Json json{
      {"bytes", whole(peak.bytes)}, {"memory", side_name(peak.is_on_device)}, {"step", step_json(peak.step)}};
  json.update(place_json(peak.reached_at));
  for (size_t kind = 0; kind < runner::kKinds; ++kind)
    json["kinds"][std::string(name_of(static_cast<runner::Kind>(kind)))] = whole(peak.kinds.at(kind));
  // What was not measured must not read as nothing.
  const auto if_seen = [&](const Json& value) { return peak.why_no_uses.empty() ? value : Json(); };
  json.update({{"allocations", lines_json(peak.lines)},
               {"holders", holders_json(peak.holders)},
               {"unused", if_seen(unused_json(peak.unused.at_peak))},
               {"saving_bytes", if_seen(whole(peak.unused.saving))},
               {"unused_elsewhere", if_seen(unused_json(peak.unused.elsewhere))},
               {"problem", peak.why_no_uses.empty() ? Json() : Json(peak.why_no_uses)}});
  return json;
}

Json failure_json(const runner::OutOfMemory& seen) {
  const runner::FailedAllocation& failure = *seen.failure;
  Json json{{"requested_bytes", whole(failure.requested)}};
  json.update(place_json(seen.request));
  json.update({{"memory", side_name(failure.is_on_device)},
               {"cause", name_of(seen.cause)},
               {"step", step_json(seen.step)},
               {"count", whole(failure.count)},
               {"live_bytes", whole(failure.all_live())},
               {"grown_bytes", whole(seen.grown)},
               {"reserved_bytes", failure.reserved > 0 ? Json(whole(failure.reserved)) : Json()},
               {"allocations", lines_json(seen.lines)},
               {"holders", failure.holders ? holders_json(seen.holders) : Json()}});
  return json;
}

}  // namespace torchleak
