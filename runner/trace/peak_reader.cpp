// Reads the records of a failed allocation and of --peak.
#include <algorithm>

#include "runner/trace/trace_fields.h"

namespace torchleak::runner {

const Lifetime* Journal::born_at(Time birth) const {
  const auto found = std::ranges::lower_bound(lifetimes, birth, {}, &Lifetime::birth);
  return found != lifetimes.end() && found->birth == birth ? &*found : nullptr;
}

namespace fields {
namespace {

FailedAllocation failure_of(const Json& record) {
  // A wrong shape can ask for more than any other figure may be.
  constexpr double kLargestRequest = 9e18;
  return {.requested = std::clamp(record.at("requested").get<double>(), 0.0, kLargestRequest),
          .is_on_device = record.value("device", false),
          .site = site_of(record),
          .count = figure(record, "count"),
          .time = time_in(record),
          .allocated = figure(record, "allocated"),
          .live = figure(record, "live"),
          .reserved = figure(record, "reserved"),
          .direct = figure(record, "direct"),
          .private_bytes = figure(record, "private"),
          .sites = site_rows(record)};
}

FailedAllocation gpu_failure_of(const Json& record, const GpuTrace& gpu) {
  FailedAllocation failure = failure_of(record);
  failure.is_on_device = true;
  failure.gpu_site = index(record.at("site"));
  if (failure.gpu_site >= gpu.sites.size()) throw std::out_of_range("site");
  std::erase_if(failure.sites, [&](const auto& entry) { return gpu.sites.at(entry.first).is_on_host(); });
  for (const auto& [site, use] : failure.sites) failure.direct += use.bytes;
  return failure;
}

Search search_of(const Json& record) {
  Search search{time_in(record)};
  for (const Json& one : list(record, "holders")) {
    SeenHolder holder{chain_of(one), one.value("expression", ""), one.value("whole", ""),
                      one.value("own", false)};
    for (const Json& other : list(one, "others"))
      holder.others.push_back({other.at(0).get<std::string>(), other.at(1).get<std::string>()});
    if (one.contains("mentions")) {
      const Json& lines = one["mentions"];
      holder.mentions = {lines.at("lines"), lines.at("loads"), lines.at("stores"), lines.at("loops")};
    }
    search.holders.push_back(std::move(holder));
  }
  for (const Json& row : list(record, "blocks")) {
    if (index(row.at(3)) > search.holders.size()) throw std::out_of_range("holder");
    search.blocks.push_back(
        {time_of(row.at(0)), time_of(row.at(1)), index(row.at(2)), index(row.at(3)), figure(row.at(4))});
  }
  for (const Json& row : list(record, "expressions"))
    search.expressions[time_of(row.at(0))] = row.at(1).get<std::string>();
  return search;
}

Journal journal_of(const Json& record) {
  Journal journal{time_in(record), record.value("whole", false), record.value("why_no_uses", "")};
  for (const Json& row : list(record, "windows"))
    journal.windows.emplace_back(time_of(row.at(0)), time_of(row.at(1)));
  std::ranges::sort(journal.windows);
  std::map<size_t, std::string> files;
  for (const Json& row : list(record, "files")) files[index(row.at(0))] = row.at(1).get<std::string>();
  for (const Json& row : list(record, "lifetimes")) {
    const Time birth = time_of(row.at(0));
    const Time death = time_of(row.at(1));
    journal.lifetimes.push_back(
        {.birth = birth,
         .death = std::max(birth, death == 0 ? journal.end : death),
         .size = figure(row.at(2)),
         .site = index(row.at(3)),
         .flags = index(row.at(4)),
         .origin = index(row.at(5)),
         .state = index(row.at(6)),
         .last_use = time_of(row.at(7)),
         .last_used_at = {files[index(row.at(8))], static_cast<uint32_t>(index(row.at(9)))},
         .gap_start = time_of(row.at(10)),
         .gap_length = time_of(row.at(11)),
         .last_backward_use = time_of(row.at(12))});
  }
  std::ranges::sort(journal.lifetimes, {}, &Lifetime::birth);
  if (std::ranges::adjacent_find(journal.lifetimes, {}, &Lifetime::birth) != journal.lifetimes.end())
    throw std::out_of_range("birth");
  return journal;
}

}  // namespace

void read_peak_record(const std::string& type, const Json& record, Trace& trace) {
  if (type == "out_of_memory") trace.failure = failure_of(record);
  if (type == "gpu_out_of_memory") trace.failure = gpu_failure_of(record, trace.gpu);
  if (type == "held_at_failure" && trace.failure) {
    trace.failure->holders = holders_of(list(record, "holders"));
    for (const Json& row : list(record, "piled")) trace.failure->piled[index(row.at(0))] = figure(row.at(1));
  }
  if (type == "search") trace.searches.push_back(search_of(record));
  if (type == "journal") trace.journal = journal_of(record);
}

}  // namespace fields
}  // namespace torchleak::runner
