// Reads the fields of a trace's records. Each function throws if one is damaged.
#pragma once

#include <nlohmann/json.hpp>

#include "runner/trace/trace.h"

namespace torchleak::runner::fields {

using Json = nlohmann::json;

inline double figure(const Json& value) {
  // No count of bytes or steps comes near it, and below it sums and conversions are safe.
  constexpr double kLargestFigure = 1e18;
  const auto number = value.get<double>();
  if (number < 0 || number > kLargestFigure) throw std::out_of_range("figure");
  return number;
}

inline double figure(const Json& record, const char* key) {
  return record.contains(key) ? figure(record[key]) : 0;
}

inline size_t index(const Json& value) { return static_cast<size_t>(figure(value)); }

inline Time time_of(const Json& value) { return static_cast<Time>(figure(value)); }

inline Time time_in(const Json& record) { return static_cast<Time>(figure(record, "time")); }

inline const Json& list(const Json& record, const char* key) {
  static const Json empty = Json::array();
  return record.contains(key) ? record[key] : empty;
}

inline SourceLine line_of(const Json& record, const char* path, const char* line) {
  return {record.value(path, ""), static_cast<uint32_t>(static_cast<uint64_t>(figure(record, line)))};
}

inline AllocationSite site_of(const Json& record) {
  AllocationSite site{line_of(record, "path", "line"), line_of(record, "own_path", "own_line")};
  site.is_buffer = record.value("buffer", false);
  site.is_on_device = record.value("device", false);
  site.is_in_torch = record.value("in_torch", false);
  for (const Json& frame : list(record, "native"))
    site.native.push_back({frame.value("library", ""), index(frame.at("offset"))});
  return site;
}

template <typename Record>
void append_in_order(std::vector<Record>& records, Record record) {
  if (record.step <= (records.empty() ? 0 : records.back().step)) throw std::out_of_range("step");
  records.push_back(std::move(record));
}

std::map<size_t, SiteUse> site_rows(const Json& record);
Chain chain_of(const Json& record);
std::shared_ptr<const Way> way_of(const Json& record);
Holders holders_of(const Json& records);
Sample sample_of(const Json& record);
// Passes over the types that the CUPTI library does not write.
void read_gpu_record(const std::string& type, const Json& record, Trace& trace);
// The same for the records of a failed allocation and of --peak.
void read_peak_record(const std::string& type, const Json& record, Trace& trace);

}  // namespace torchleak::runner::fields
