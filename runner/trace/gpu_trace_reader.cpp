// Reads the records of the CUPTI library.
#include <algorithm>

#include "runner/trace/trace_fields.h"

namespace torchleak::runner::fields {
namespace {

void read_sites(const Json& record, GpuTrace& gpu) {
  if (index(record.at("first")) != gpu.sites.size()) throw std::out_of_range("first");
  for (const Json& site : list(record, "sites"))
    gpu.sites.push_back({site_of(site), site.value("kind", ""), site.value("torch", false)});
}

void read_sample(const Json& record, Trace& trace) {
  GpuSample sample{.step = figure(record.at("step")),
                   .moment = figure(record, "moment"),
                   .work = figure(record, "work"),
                   .unannounced = figure(record, "unannounced")};
  for (const Json& row : list(record, "sites")) {
    if (index(row.at(0)) >= trace.gpu.sites.size()) throw std::out_of_range("site");
    sample.changes[index(row.at(0))] = {figure(row.at(1)), figure(row.at(2)), figure(row.at(3))};
  }
  append_in_order(trace.clocks.at(index(record.at("clock"))).gpu_samples, std::move(sample));
}

void read_check(const Json& record, Trace& trace) {
  std::vector<GpuSample>& samples = trace.clocks.at(index(record.at("clock"))).gpu_samples;
  const auto sample = std::ranges::find(samples, figure(record.at("step")), &GpuSample::step);
  if (sample == samples.end()) throw std::out_of_range("step");
  sample->pools = figure(record, "pools");
}

GpuEnd end_of(const Json& record) {
  GpuEnd end{figure(record, "work"), figure(record, "expected"), figure(record, "missing"),
             figure(record, "dropped"), figure(record, "unannounced")};
  for (const Json& row : list(record, "unreleased")) end.unreleased.insert(index(row.at(0)));
  return end;
}

}  // namespace

void read_gpu_record(const std::string& type, const Json& record, Trace& trace) {
  GpuTrace& gpu = trace.gpu;
  if (type == "cupti") {
    gpu.cupti_path = record.value("path", "");
    gpu.cupti_version = figure(record.at("version"));
  }
  if (type == "gpu_problem") gpu.problems.push_back(record.value("message", ""));
  if (type == "gpu_sites") read_sites(record, gpu);
  if (type == "gpu_sample") read_sample(record, trace);
  if (type == "gpu_checked") read_check(record, trace);
  if (type == "gpu_end") gpu.end = end_of(record);
}

}  // namespace torchleak::runner::fields
