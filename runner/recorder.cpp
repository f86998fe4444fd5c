#include "runner/recorder.h"

#include <fmt/core.h>
#include <unistd.h>

#include <chrono>
#include <fstream>
#include <random>
#include <utility>

#include "runner/error.h"
#include "runner/progress.h"
#include "runner/symbols.h"
#include "runner/trace_reader.h"

namespace torchleak::runner {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr std::string_view kProbe = "libtorchleak_probe.so";

[[noreturn]] void fail(std::string_view action, const fs::path& path, int error = errno) {
  throw RunError(
      fmt::format("cannot {} {}: {}", action, path.string(), std::generic_category().message(error)));
}

class ScratchFolder {
 public:
  ScratchFolder() {
    std::error_code error;
    const fs::path parent = fs::temp_directory_path(error);
    std::string name = (fs::absolute(error ? "/tmp" : parent) / "torchleak-XXXXXX").string();
    if (mkdtemp(name.data()) == nullptr) fail("create", name);
    path_ = name;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

// LD_PRELOAD and PYTHONPATH have no way to quote their separators.
fs::path listable_path_to(const fs::path& libexec, const fs::path& scratch) {
  if (access((libexec / kProbe).c_str(), R_OK) != 0) fail("read the probe", libexec / kProbe);
  if (libexec.string().find_first_of(" :") == std::string::npos) return libexec;
  fs::create_directory_symlink(libexec, scratch / "libexec");
  return scratch / "libexec";
}

fs::path writable_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) fail("create", folder, error.value());
  if (access(folder.c_str(), W_OK | X_OK) != 0) fail("write to", folder);
  return fs::absolute(folder);
}

std::string in_front_of(const char* variable, const fs::path& path) {
  const char* rest = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): nothing here sets one
  return rest == nullptr || *rest == '\0' ? path.string() : fmt::format("{}:{}", path.string(), rest);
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

Recording record(const Setup& setup, Plan plan) {
  const ScratchFolder scratch;
  const fs::path libexec = listable_path_to(setup.libexec, scratch.path());
  plan.run = fmt::format("{:08x}", std::random_device()());
  plan.probe = libexec / kProbe;
  plan.trace_folder = setup.trace_folder.empty() ? scratch.path() : writable_folder(setup.trace_folder);
  const fs::path plan_file = scratch.path() / "plan.json";
  if (!(std::ofstream(plan_file) << to_json(plan)).flush()) fail("write", plan_file);

  const Outcome outcome =
      run_child({.command = setup.command,
                 .variables = {{"TORCHLEAK_PLAN", plan_file},
                               {"LD_PRELOAD", in_front_of("LD_PRELOAD", plan.probe)},
                               {"PYTHONPATH", in_front_of("PYTHONPATH", libexec / "agent")}},
                 .diverts_output = setup.diverts_output,
                 .while_waiting = progress_reporter(setup, plan)});
  std::vector<Trace> traces = read_traces(plan.trace_folder, plan.run).traces;
  resolve_native_frames(traces);
  return {outcome, judge(std::move(traces), Expecting::ThisNode)};
}

}  // namespace torchleak::runner
