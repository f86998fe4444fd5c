// Reads a sample.
#include <algorithm>
#include <cmath>

#include "runner/trace/trace_fields.h"

namespace torchleak::runner::fields {

Chain chain_of(const Json& record) {
  return {record.value("text", ""), record.value("root", ""), record.value("function", ""),
          record.value("path", "")};
}

Holders holders_of(const Json& records) {
  Holders holders;
  for (const Json& one : records) {
    Holding& holding = holders[chain_of(one)];
    // A container has one record for its tensors, and one for its own objects.
    for (const auto& [key, amount] : kAmounts) holding.*amount = std::max(holding.*amount, figure(one, key));
    if (holding.expression.empty()) holding.expression = one.value("expression", "");
    if (holding.native_type.empty()) holding.native_type = one.value("native_type", "");
    if (!holding.way && one.contains("way")) holding.way = way_of(one["way"]);
  }
  return holders;
}

std::map<size_t, SiteUse> site_rows(const Json& record) {
  std::map<size_t, SiteUse> sites;
  for (const Json& row : list(record, "sites"))
    sites[index(row.at(0))] = {figure(row.at(1)), figure(row.at(2)), figure(row.at(3))};
  return sites;
}

Sample sample_of(const Json& record) {
  Sample sample{.step = figure(record.at("step")),
                .live = figure(record.at("live")),
                .collected = figure(record, "collected"),
                .shared = figure(record, "shared"),
                .other = figure(record, "other"),
                .nodes = figure(record, "nodes"),
                .hooks = figure(record, "hooks"),
                .blocks = figure(record, "blocks"),
                .device = figure(record, "device"),
                .least_blocks = figure(record, "least_blocks"),
                .objects = figure(record, "objects"),
                .handles = figure(record, "handles"),
                .private_bytes = figure(record, "private"),
                .rest = std::copysign(figure(std::abs(record.value("rest", 0.0))), record.value("rest", 0.0)),
                .is_swept = record.value("swept", true),
                .sites = site_rows(record),
                .is_deep = record.value("deep", false),
                .is_weighed = record.value("weighed", false),
                .garbage = holders_of(list(record, "garbage"))};
  if (record.contains("allocator")) {
    const Json& figures = record["allocator"];
    sample.allocator = {figures.value("backend", ""), figure(figures, "allocated"),
                        figure(figures, "reserved")};
    for (const Json& row : list(figures, "devices"))
      sample.allocator->devices[index(row.at(0))] = {figure(row.at(1)), figure(row.at(2))};
  }
  if (record.contains("holders")) sample.holders = holders_of(record["holders"]);
  for (const Json& one : list(record, "findings")) {
    sample.findings[index(one.at("finding"))] = {.hits = figure(one, "hits"),
                                                 .is_tied = one.value("tied", false),
                                                 .bytes = figure(one, "bytes"),
                                                 .nodes = figure(one, "nodes"),
                                                 .shared_bytes = figure(one, "shared_bytes"),
                                                 .shared_nodes = figure(one, "shared_nodes"),
                                                 .references = figure(one, "references"),
                                                 .freed = figure(one, "freed"),
                                                 .inside_step = figure(one, "inside_step"),
                                                 .is_carried = one.value("carried", false),
                                                 .time = time_in(one)};
    for (const Json& birth : list(one, "blocks"))
      sample.findings[index(one.at("finding"))].blocks.push_back(time_of(birth));
  }
  return sample;
}

}  // namespace torchleak::runner::fields
