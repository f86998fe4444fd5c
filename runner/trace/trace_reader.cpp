#include "runner/trace/trace_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <utility>

#include "runner/error.h"
#include "runner/trace/trace_fields.h"

namespace torchleak::runner {
namespace {

namespace fs = std::filesystem;
using namespace fields;

constexpr int kNewestVersion = 1;
constexpr std::string_view kHeaderType = "torchleak-trace";
constexpr std::array<std::string_view, 9> kClockKinds{"named", "optimizer",  "backward", "loop", "kernel",
                                                      "range", "allocation", "batch",    "test"};

std::optional<int64_t> optional_number(const Json& record, const char* key) {
  if (!record.contains(key) || record[key].is_null()) return std::nullopt;
  return static_cast<int64_t>(figure(record[key]));
}

void read_header(const Json& record, Trace& trace) {
  trace.run = record.value("run", "");
  trace.host = record.value("host", "");
  trace.pid = optional_number(record, "pid").value_or(0);
  trace.started = figure(record, "started");
  trace.is_forked = record.value("forked", false);
  trace.is_attached = record.value("attached", false);
  trace.is_from_cupti = record.value("writer", "") == "cupti";
  trace.is_from_launcher = record.value("writer", "") == "launcher";
  trace.has_named_step = record.value("named_step", false);
  trace.python = record.value("python", "");
  trace.rank = optional_number(record, "rank");
  trace.world_size = optional_number(record, "world_size");
  trace.local_size = optional_number(record, "local_size");
}

void read_clock(const Json& record, Trace& trace) {
  if (index(record.at("clock")) != trace.clocks.size()) throw std::out_of_range("clock");
  const auto* known = std::ranges::find(kClockKinds, record.value("kind", ""));
  const auto kind =
      known == kClockKinds.end() ? ClockKind::Loop : static_cast<ClockKind>(known - kClockKinds.begin());
  trace.clocks.push_back({kind, line_of(record, "path", "line"), record.value("name", ""),
                          static_cast<size_t>(figure(record, "site")), figure(record, "depth")});
}

void read_step(const Json& record, Trace& trace) {
  Clock& clock = trace.clocks.at(index(record.at("clock")));
  append_in_order(clock.steps, {figure(record.at("step")), figure(record.at("live")), figure(record, "peak"),
                                figure(record, "allocated"), figure(record, "collected"),
                                figure(record, record.contains("low") ? "low" : "live"), site_rows(record)});
  if (record.contains("test")) clock.steps.back().test = record["test"].get<std::string>();
  clock.steps.back().shared = figure(record, "shared");
  clock.steps.back().time = time_in(record);
  clock.has_sites_in_steps |= record.contains("sites");
  clock.step_count = clock.steps.back().step;
}

void read_end(const Json& record, Trace& trace) {
  trace.has_end = true;
  trace.was_stopped = record.value("stopped", false);
  trace.had_failed = record.value("failed", false);
  trace.libraries = list(record, "libraries").get<std::vector<std::string>>();
  for (const Json& row : list(record, "sites"))
    trace.sites_at_exit[index(row.at(0))] = {figure(row.at(1)), figure(row.at(2)), figure(row.at(3))};
  trace.allocated_at_exit = figure(record, "allocated");
  size_t clock = 0;
  for (const Json& count : list(record, "steps")) trace.clocks.at(clock++).step_count = figure(count);
  clock = 0;
  for (const Json& peak : list(record, "peaks"))
    trace.clocks.at(clock++).peak_after_last_record = figure(peak);
}

void read_child(const Json& record, Trace& trace) {
  ChildMemory child{optional_number(record, "pid").value_or(0), record.value("name", "")};
  for (const Json& row : list(record, "readings")) {
    ChildReading& reading = child.readings.emplace_back(ChildReading{figure(row.at(0)), figure(row.at(1))});
    for (const Json& process : row.at(2)) {
      StepCounts counts{static_cast<int64_t>(figure(process.at(0)))};
      for (const Json& step : process.at(1)) counts.steps.push_back(figure(step));
      reading.progress.push_back(std::move(counts));
    }
  }
  trace.children.push_back(std::move(child));
}

// They are written as text, because JSON has no NaN.
double number_in(const Json& text) { return std::strtod(text.get<std::string>().c_str(), nullptr); }

void read_parameters(const Json& record, Trace& trace) {
  ParameterDigest digest{.tensors = figure(record, "tensors")};
  for (const Json& group : list(record, "groups")) {
    digest.norms.push_back(number_in(group.at(0)));
    digest.sums.push_back(number_in(group.at(1)));
  }
  trace.parameters[index(record.at("update"))] = std::move(digest);
}

// Later releases may add types of record, which are passed over.
void read_record(const Json& record, Trace& trace) {
  const auto type = record.at("type").get<std::string>();
  if (type == kHeaderType && !trace.host.empty()) throw std::out_of_range("header");
  if (type == kHeaderType) read_header(record, trace);
  if (type == "torch") trace.torch = record.value("version", "");
  if (type == "rank") {
    trace.rank = optional_number(record, "rank");
    trace.world_size = optional_number(record, "world_size");
  }
  if (type == "device") trace.uses_device = true;
  if (type == "clock") read_clock(record, trace);
  if (type == "inner_loop") trace.clocks.at(index(record.at("clock"))).is_inside_step = true;
  if (type == "feeds_gradients") trace.clocks.at(index(record.at("clock"))).feeds_gradients = true;
  if (type == "worker") trace.worker_of = optional_number(record, "parent");
  if (type == "child") read_child(record, trace);
  if (type == "step") read_step(record, trace);
  if (type == "sample")
    append_in_order(trace.clocks.at(index(record.at("clock"))).samples, sample_of(record));
  if (type == "sites") {
    trace.sites.resize(std::min(trace.sites.size(), index(record.at("first"))));
    for (const Json& site : list(record, "sites")) trace.sites.push_back(site_of(site));
  }
  if (type == "sources") {
    for (const Json& row : list(record, "files"))
      trace.sources.push_back({row.at(0).get<std::string>(), row.at(1).get<std::string>(), index(row.at(2))});
  }
  if (type == "loss") trace.losses.push_back(number_in(record.value("value", "")));
  if (type == "parameters") read_parameters(record, trace);
  if (type == "loaded") trace.loaded_paths.insert(record.value("path", ""));
  if (type == "fixed") trace.fixed_paths.insert(record.value("path", ""));
  if (type == "reached") trace.reached.insert(index(record.at("finding")));
  if (type == "called") trace.called.emplace(index(record.at("finding")), index(record.at("call")));
  if (type == "unwatched") trace.unwatched[index(record.at("finding"))] = record.value("reason", "");
  if (type == "problem") trace.problems.push_back(record.value("message", ""));
  if (type == "end") read_end(record, trace);
  read_gpu_record(type, record, trace);
  read_peak_record(type, record, trace);
}

std::string version_problem(const std::string& header) {
  const Json record = Json::parse(header, nullptr, false);
  if (!record.is_object() || !record.contains("version") || !record["version"].is_number_integer())
    return "the trace's first line is damaged";
  const auto version = record["version"].get<int64_t>();
  if (version >= 1 && version <= kNewestVersion) return "";
  return fmt::format("the trace has format version {}, and this torchleak reads up to {}", version,
                     kNewestVersion);
}

}  // namespace

std::string_view name_of(ClockKind kind) { return kClockKinds.at(static_cast<size_t>(kind)); }

std::optional<Trace> read_trace(std::istream& lines) {
  Trace trace;
  size_t number = 0;
  bool has_header = false;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
    if (!std::exchange(has_header, true)) {
      if (line.find(fmt::format("\"{}\"", kHeaderType)) == std::string::npos) return std::nullopt;
      if (std::string problem = version_problem(line); !problem.empty()) return Trace{.problems = {problem}};
    }
    try {
      read_record(Json::parse(line), trace);
    } catch (const std::exception&) {
      // A process that is killed, or runs out of disk, can leave half a line at the end.
      if (!lines.eof()) trace.problems.push_back(fmt::format("line {} of the trace is damaged", number));
      break;
    }
  }
  if (!has_header) trace.problems.emplace_back("the trace is empty or unreadable; was the disk full?");
  return trace;
}

std::vector<fs::path> trace_files(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    std::error_code ignored;
    if (entry->path().extension() == ".jsonl" && entry->is_regular_file(ignored))
      files.push_back(entry->path());
  }
  if (error) throw RunError(fmt::format("{}: {}", folder.string(), error.message()));
  std::ranges::sort(files);
  return files;
}

TraceFolder read_traces(const fs::path& folder, const std::string& run) {
  TraceFolder found;
  for (const fs::path& file : trace_files(folder)) {
    if (!file.filename().string().starts_with(run)) continue;
    std::ifstream lines(file, std::ios::binary);
    if (std::optional<Trace> trace = read_trace(lines)) {
      trace->file = file.filename().string();
      found.traces.push_back(std::move(*trace));
    } else {
      found.other_files.push_back(file.string());
    }
  }
  return found;
}

}  // namespace torchleak::runner
