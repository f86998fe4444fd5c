#include "app/output/measured_json.h"

#include <array>
#include <cmath>

#include "app/output/advice_output.h"
#include "app/output/job_formats.h"
#include "app/output/measurements.h"
#include "app/output/peak_json.h"
#include "runner/judge/gpu_doubts.h"
#include "runner/judge/remedies.h"

namespace torchleak {
namespace {

constexpr int kReportVersion = 1;

double rate(double count) { return std::round(100 * count) / 100; }

void add_causes(const runner::Process& process, Json& json) {
  json["allocations"] = json["holders"] = json["growing_loops"] = Json::array();
  for (const auto& [place, caller, bytes, resource, handles] : process.causes.lines) {
    Json& line = json["allocations"].emplace_back(line_json(place, caller));
    line["bytes_per_step"] = whole(bytes);
    if (!resource.empty()) line.update({{"resource", resource}, {"handles_per_step", rate(handles)}});
  }
  for (const runner::GrowingHolder& holder : process.causes.holders) {
    const runner::Chain& chain = holder.chain;
    const runner::Amounts& per_step = holder.per_step;
    json["holders"].push_back({{"chain", chain.text},
                               {"root", chain.root},
                               {"function", chain.function},
                               {"path", shown_source(chain.path)},
                               {"bytes_per_step", whole(held_bytes(holder, process.growth))},
                               {"nodes_per_step", rate(per_step.nodes)},
                               {"hooks_per_step", rate(per_step.hooks)},
                               {"advice", advice_json(holder.advice.get())}});
    if (!holder.native_type.empty())
      json["holders"].back().update(
          {{"native_type", holder.native_type}, {"natives_per_step", rate(per_step.natives)}});
  }
  json["held_by_graph_only"] = process.causes.is_held_by_graph_only;
  for (const auto& [place, bytes] : process.other_loops)
    json["growing_loops"].emplace_back(line_json(place))["bytes_per_step"] = whole(bytes);
}

Json bytes_json(const runner::Level& level) {
  return {{"bytes", whole(level.amount)}, {"bytes_per_step", whole(level.per_step)}};
}

Json count_json(const runner::Level& level) {
  return {{"count", whole(level.amount)}, {"per_step", rate(level.per_step)}};
}

runner::Level sum(const runner::Level& one, const runner::Level& other) {
  return {one.amount + other.amount, one.per_step + other.per_step};
}

Json devices_json(const runner::GpuUsage& usage) {
  Json json = Json::array();
  for (const auto& [index, device] : usage.devices) {
    json.push_back({{"index", index},
                    {"tensors", bytes_json(device.tensors)},
                    {"cache_reserve", bytes_json(device.cache_reserve)}});
  }
  return json;
}

Json pinned_json(const runner::Process& process) {
  return process.gpu && gpu_problem(*process.trace).empty() ? bytes_json(process.gpu->pinned) : Json();
}

Json gpu_json(const runner::Process& process) {
  const runner::Trace& trace = *process.trace;
  if (!uses_gpu(trace)) return {};
  const Json cupti{{"path", trace.gpu.cupti_path}, {"version", whole(trace.gpu.cupti_version)}};
  const runner::GpuUsage usage = process.gpu.value_or(runner::GpuUsage());
  static const std::array<Json, 4> kRising{Json(), "live", "pending-frees", "reserve"};
  Json json{{"problem", process.gpu_doubt.empty() ? Json() : Json(process.gpu_doubt)},
            {"cupti", trace.gpu.cupti_version > 0 ? cupti : Json()},
            {"rising", kRising.at(static_cast<size_t>(usage.rising()))},
            {"tensors", bytes_json(usage.tensors)},
            {"cache_reserve", bytes_json(usage.cache_reserve)},
            {"direct", bytes_json(sum(usage.direct, usage.pinned))},
            {"direct_on_device", bytes_json(usage.direct)},
            {"pending_frees", bytes_json(usage.pending_frees)},
            {"pool_reserve", bytes_json(usage.pool_reserve)},
            {"handles", count_json(sum(usage.handles, usage.torch_handles))},
            {"torch_handles", count_json(usage.torch_handles)},
            {"devices", devices_json(usage)}};
  // What was not measured must not read as 0.
  for (const char* key : {"direct", "direct_on_device", "pending_frees", "pool_reserve", "handles"}) {
    if (!process.gpu || !gpu_problem(trace).empty()) json[key] = nullptr;
  }
  if (!process.gpu || !unseen_tensors(*process.clock, trace).empty())
    json["tensors"] = json["cache_reserve"] = json["devices"] = nullptr;
  // Neither the CUPTI library's own traces nor those of release 0.1 count Python's objects.
  if (!process.gpu || !process.clock->has_sites_in_steps) json["torch_handles"] = nullptr;
  return json;
}

Json process_json(const runner::Process& process) {
  const runner::Growth& growth = process.growth;
  const runner::Trace& trace = *process.trace;
  const std::optional<Impact> impact = growth.impact();
  const std::optional<runner::Memory> memory = growth.leader();
  Json clock;
  if (process.clock != nullptr) {
    clock["kind"] = name_of(process.clock->kind);
    clock.update(line_json(place_of(*process.clock, trace)));
    if (!process.clock->name.empty()) clock["name"] = process.clock->name;
  }
  Json json{{"rank", process.rank},
            {"status", name_of(process.status)},
            {"impact", impact ? Json(name_of(*impact)) : Json()},
            {"bytes_per_step", whole(growth.bytes())},
            {"reason", process.reason},
            {"memory", memory ? Json(name_of(*memory)) : Json()},
            {"garbage_bytes_per_step", whole(growth.garbage)},
            {"nodes_per_step", rate(growth.nodes)},
            {"hooks_per_step", rate(growth.hooks)},
            {"peak_bytes", process.clock == nullptr ? 0 : whole(peak_of(*process.clock))},
            {"steps", whole(process.steps)},
            {"clock", clock}};
  add_causes(process, json);
  json["remedy"] = memory ? Json(remedy_for(process)) : Json();
  json["stretch"] = nullptr;
  if (const auto& stretch = process.stretch) {
    json["stretch"] = {{"first_step", whole(stretch->first)},
                       {"last_step", whole(stretch->last)},
                       {"test", stretch->test.empty() ? Json() : Json(stretch->test)}};
  }
  json["worker_of"] = trace.worker_of ? Json(*trace.worker_of) : Json();
  json["child"] = trace.child_name ? Json(*trace.child_name) : Json();
  json.update({{"out_of_memory", process.out_of_memory ? failure_json(*process.out_of_memory) : Json()},
               {"peak", process.peak ? peak_json(*process.peak) : Json()},
               {"gpu", gpu_json(process)},
               {"pinned", pinned_json(process)},
               {"host", trace.host},
               {"pid", trace.pid},
               {"python", trace.python},
               {"torch", trace.torch},
               {"trace", trace.file},
               {"complete", trace.has_end}});
  return json;
}

Json warning_json(const runner::EarlyWarning& warning, const runner::Job& job) {
  return {{"rank", warning.rank},
          {"worker_of", warning.is_worker ? Json(warning.pid) : Json()},
          {"step", whole(warning.step)},
          {"bytes_per_step", whole(warning.bytes_per_step)},
          {"allocation", warning.line ? line_json(warning.line->place, warning.line->caller) : Json()},
          {"holder", warning.holder ? Json(warning.holder->text) : Json()},
          {"outcome", name_of(hindsight_on(warning, job))}};
}

Json rank_json(const runner::RankVerdict& verdict) {
  const runner::Evidence& evidence = verdict.evidence;
  return {{"status", name_of(evidence.ruling)},
          {"reason", evidence.reason},
          {"bytes_per_step", whole(evidence.bytes_per_step)},
          {"bytes_kept", whole(evidence.bytes_kept)},
          {"tie", evidence.tie == runner::Tie::None ? Json() : Json(name_of(evidence.tie))},
          {"fix", verdict.effect ? effect_json(*verdict.effect) : Json()},
          {"fix_untested", verdict.untested.empty() ? Json() : Json(verdict.untested)},
          {"rank", verdict.rank}};
}

}  // namespace

Json line_json(const runner::SourceLine& line) {
  if (line.path.empty()) return {{"path", nullptr}, {"line", nullptr}};
  return {{"path", shown_source(line.path)}, {"line", line.line == 0 ? Json() : Json(line.line)}};
}

Json line_json(const runner::SourceLine& line, const runner::SourceLine& caller) {
  Json json = line_json(line);
  json["caller"] = caller.path.empty() ? Json() : line_json(caller);
  return json;
}

Json to_json(const JobReport& report) {
  Json json{{"processes", Json::array()}};
  for (const runner::Process& process : report.job.processes)
    json["processes"].push_back(process_json(process));
  if (const auto& outcome = report.outcome) {
    json["command"] = {{"arguments", report.command},
                       {"exit_status", outcome->signal == 0 ? Json(outcome->exit_status) : Json()},
                       {"signal", outcome->signal == 0 ? Json() : Json(outcome->signal)}};
  }
  for (const runner::EarlyWarning& warning : report.early_warnings)
    json["early_warnings"].push_back(warning_json(warning, report.job));
  return json;
}

Json effect_json(const runner::FixEffect& effect) {
  const auto or_null = [](std::optional<bool> answer) { return answer ? Json(*answer) : Json(); };
  return {{"bytes_per_step_before", whole(effect.growth_before.bytes())},
          {"bytes_per_step_after", whole(effect.growth_after.bytes())},
          {"bytes_per_step_saved", whole(effect.growth_saved())},
          {"peak_bytes_before", whole(effect.peak_before)},
          {"peak_bytes_after", whole(effect.peak_after)},
          {"peak_bytes_saved", whole(effect.peak_saved())},
          {"losses_match", or_null(effect.losses.matches())},
          {"losses_compared", effect.losses.count},
          {"parameters_match", or_null(effect.parameters.matches())},
          {"parameters_compared", effect.parameters.count}};
}

Json to_json(const runner::Verdict& verdict) {
  Json json = rank_json(verdict.decisive());
  for (const runner::RankVerdict& rank : verdict.ranks) json["processes"].push_back(rank_json(rank));
  return json;
}

std::string versioned_text(const Json& fields) {
  Json json{{"version", kReportVersion}};
  json.update(fields);
  // A file's name need not be valid UTF-8.
  return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

std::string format_json(const JobReport& report) { return versioned_text(to_json(report)); }

}  // namespace torchleak
