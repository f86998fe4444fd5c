#include "runner/launch/recorder.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <fstream>
#include <random>
#include <utility>

#include "runner/error.h"
#include "runner/judge/gpu_doubts.h"
#include "runner/launch/child_watch.h"
#include "runner/launch/driver.h"
#include "runner/launch/growth_watch.h"
#include "runner/launch/progress.h"
#include "runner/launch/scratch_folder.h"
#include "runner/trace/symbols.h"
#include "runner/trace/trace_reader.h"
#include "runner/undo/layout.h"

namespace torchleak::runner {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr std::string_view kProbe = "libtorchleak_probe.so";
constexpr std::string_view kOperators = "libtorchleak_operators.so";
constexpr std::string_view kCudaLibrary = "libtorchleak_cuda.so";
constexpr const char* kInjection = "CUDA_INJECTION64_PATH";

[[noreturn]] void fail(std::string_view action, const fs::path& path, int error = errno) {
  throw_system_error(fmt::format("{} {}", action, path.string()), error);
}

// LD_PRELOAD and PYTHONPATH have no way to quote their separators.
fs::path listable_path_to(const fs::path& libexec, const fs::path& scratch) {
  if (access((libexec / kProbe).c_str(), R_OK) != 0) fail("read torchleak's own library", libexec / kProbe);
  if (libexec.string().find_first_of(" :") == std::string::npos) return libexec;
  fs::create_directory_symlink(libexec, scratch / "libexec");
  return scratch / "libexec";
}

fs::path writable_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) fail("create", folder, error.value());
  if (access(folder.c_str(), W_OK | X_OK) != 0) fail("write to", folder);
  return fs::canonical(folder);
}

std::string value_of(const char* variable) {
  const char* value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): nothing here sets one
  return value == nullptr ? "" : value;
}

std::string in_front_of(const char* variable, const fs::path& path) {
  const std::string rest = value_of(variable);
  return rest.empty() ? path.string() : fmt::format("{}:{}", path.string(), rest);
}

// The driver takes one library, so a tool that came first keeps its place.
void add_cuda_library(const fs::path& library, Plan& plan) {
  if (!plan.why_no_cupti.empty()) return;
  if (const fs::path other = value_of(kInjection); !other.empty() && other.filename() != kCudaLibrary) {
    plan.why_no_cupti = fmt::format("another tool has taken {}, for {}", kInjection, other.string());
  } else if (access(library.c_str(), R_OK) != 0) {
    plan.why_no_cupti = fmt::format("{} is not installed", library.string());
  } else {
    plan.cuda_library = library;
  }
}

std::map<std::string, std::string> variables_for(const Plan& plan, const fs::path& plan_file,
                                                 const fs::path& libexec) {
  std::map<std::string, std::string> variables{{"TORCHLEAK_PLAN", plan_file},
                                               {"LD_PRELOAD", in_front_of("LD_PRELOAD", plan.probe)},
                                               {"PYTHONPATH", in_front_of("PYTHONPATH", libexec / "agent")}};
  if (plan.tracks_extensions) variables["LD_PRELOAD"].insert(0, (libexec / kOperators).string() + ':');
  if (plan.cuda_library.empty()) return variables;
  variables[kInjection] = plan.cuda_library;
  if (!plan.step_range.empty()) variables["NVTX_INJECTION64_PATH"] = plan.cuda_library;
  return variables;
}

void add_undo_log(const fs::path& library, const fs::path& folder, Launch& launch) {
  if (access(library.c_str(), R_OK) != 0) fail("read torchleak's own library", library);
  launch.variables["LD_PRELOAD"].insert(0, library.string() + ':');
  launch.variables[undo::kVariable] = folder;
}

// Starting the driver takes seconds, so it is asked only when its answer will be shown.
std::string why_no_cuda(const std::vector<Trace>& traces, const Plan& plan) {
  const bool matters =
      traces.empty() || plan.has_gpu_step() || std::ranges::any_of(plan.claims, &Claim::is_about_cuda);
  const auto has_cuda = [&](const Trace& one) {
    return plan.has_gpu_step() ? one.is_from_cupti : uses_gpu(one);
  };
  if (!matters || std::ranges::any_of(traces, has_cuda)) return "";
  if (std::string fault = driver_fault(); !fault.empty()) return fault;
  if (!plan.why_no_cupti.empty()) return plan.why_no_cupti;
  return fmt::format("the program did not use CUDA, or a tool such as Nsight replaced {}", kInjection);
}

void explain_silence(Recording& recording, const Plan& plan) {
  if (recording.why_no_cuda.empty()) return;
  for (Process& process : recording.job.processes) {
    if (plan.has_gpu_step()) {
      process.reason = "CUDA was not traced: " + recording.why_no_cuda;
    } else if (process.trace->file.empty() && recording.job.processes.size() == 1) {
      process.reason += "; CUDA was not traced either: " + recording.why_no_cuda;
    }
  }
}

// Whole lines, further and further apart: the job's own output shares the terminal.
std::function<void()> progress_reporter(const Setup& setup, const Plan& plan) {
  if (!setup.show_progress) return {};
  return [&setup, &plan, due = std::chrono::steady_clock::now() + 2s, pause = 5s,
          shown = std::string()]() mutable {
    const auto now = std::chrono::steady_clock::now();
    if (now < due) return;
    const std::string progress = progress_of(plan.trace_folder, plan.run);
    due = now + 1s;
    if (std::exchange(shown, progress) == progress || progress.empty()) return;
    setup.show_progress(progress);
    due = now + pause;
    pause = std::min(2 * pause, 60s);
  };
}

}  // namespace

// A test runner or a launcher may call the stop a failure. A script that goes on to fail has its own reasons.
bool Recording::has_failed() const {
  if (!outcome.has_failed()) return false;
  if (outcome.was_interrupted || outcome.signal == SIGKILL) return true;
  const auto was_stopped = [](const Process& one) {
    return one.trace->was_stopped && !one.trace->had_failed;
  };
  const auto is_command = [&](const auto& trace) { return trace->pid == outcome.pid; };
  const auto is_stopped_command = [&](const Process& one) {
    return was_stopped(one) && is_command(one.trace);
  };
  const auto is_stopped_rank = [&](const Process& one) {
    return one.trace->child_name || (was_stopped(one) && one.trace->local_size);
  };
  const bool is_launcher = std::ranges::any_of(job.helpers, is_command);
  return !(is_launcher ? std::ranges::all_of(job.processes, is_stopped_rank)
                       : std::ranges::any_of(job.processes, is_stopped_command));
}

Recording record(const Setup& setup, Plan plan) {
  const ScratchFolder scratch;
  const fs::path libexec = listable_path_to(setup.libexec, scratch.path());
  plan.run = fmt::format("{:08x}", std::random_device()());
  plan.probe = libexec / kProbe;
  add_cuda_library(libexec / kCudaLibrary, plan);
  plan.trace_folder = setup.trace_folder.empty() ? scratch.path() : writable_folder(setup.trace_folder);
  const fs::path plan_file = scratch.path() / "plan.json";
  if (!(std::ofstream(plan_file) << to_json(plan)).flush()) fail("write", plan_file);

  std::optional<ChildWatch> children;
  if (setup.watches_children) children.emplace(plan.trace_folder, plan.run);
  std::optional<GrowthWatch> growth;
  if (setup.show_growth) growth.emplace(plan.trace_folder, plan.run, setup.show_growth);
  Launch launch{
      .command = setup.command,
      .variables = variables_for(plan, plan_file, libexec),
      .diverts_output = setup.diverts_output,
      .while_waiting = [&setup, &children, &growth, report_progress = progress_reporter(setup, plan)] {
        if (children) children->look();
        if (growth) growth->look();
        if (setup.while_waiting) setup.while_waiting();
        if (report_progress) report_progress();
      }};
  if (setup.isolate) launch.isolate = [&] { setup.isolate({scratch.path(), plan.trace_folder}); };
  if (!setup.undo_log.empty()) add_undo_log(libexec / undo::kLibrary, setup.undo_log, launch);
  const Outcome outcome = run_child(launch);
  std::vector<EarlyWarning> warnings = growth ? growth->finish() : std::vector<EarlyWarning>();
  const bool lacks_children = children && !children->finish();
  std::vector<Trace> traces = read_traces(plan.trace_folder, plan.run).traces;
  if (lacks_children)
    traces.push_back(
        {.file = children->file().filename(),
         .problems = {"the trace of the command's other processes could not be written; is the disk full?"}});
  resolve_native_frames(traces);
  Recording recording{
      .outcome = outcome, .why_no_cuda = why_no_cuda(traces, plan), .early_warnings = std::move(warnings)};
  recording.job = judge(std::move(traces), Expecting::ThisNode);
  explain_silence(recording, plan);
  return recording;
}

}  // namespace torchleak::runner
