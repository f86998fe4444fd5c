// Replays stored traces record by record, and says where `run` would first have warned of growth.
// Each argument is a folder that holds one run.
#include <fmt/core.h>

#include <fstream>
#include <span>
#include <sstream>

#include "runner/judge/early_growth.h"
#include "runner/trace/trace_reader.h"

namespace torchleak::runner {
namespace {

struct Replay {
  // The judge alone would have called some first part growth.
  bool seemed_to_grow = false;
  std::optional<EarlyWarning> warning;
  // How much of its tensors the process had allocated by then.
  double allocated = 0;
};

double allocated_in(const Trace& trace) {
  double bytes = 0;
  for (const Clock& clock : trace.clocks)
    bytes = std::max(bytes, clock.steps.empty() ? 0 : clock.steps.back().allocated);
  return bytes;
}

void replay(const std::filesystem::path& file, Replay& found) {
  std::ifstream lines(file, std::ios::binary);
  const double whole = allocated_in(read_trace(lines).value_or(Trace()));
  lines = std::ifstream(file, std::ios::binary);
  std::string so_far;
  size_t judged = 0;
  for (std::string line;
       !found.warning && std::getline(lines, line) && !line.starts_with(R"({"type":"end")");) {
    so_far += line + '\n';
    // Each 2% more, which is far more often than `run` looks.
    if (50 * (so_far.size() - judged) < judged) continue;
    judged = so_far.size();
    std::istringstream part(so_far);
    const Process process = judge(read_trace(part).value_or(Trace()));
    found.seemed_to_grow |= process.status == Status::Growth;
    if (!is_certain_early(process)) continue;
    found.warning = warning_about(process);
    found.allocated = allocated_in(*process.trace) / std::max(whole, 1.0);
  }
}

void describe_run(const std::filesystem::path& folder) {
  const Job job = judge(read_traces(folder).traces, Expecting::AllNodes);
  Replay found;
  for (const auto& file : trace_files(folder)) replay(file, found);
  const std::string outcome =
      found.warning ? fmt::format("{}\tstep {}\t{:.0f}%", name_of(hindsight_on(*found.warning, job)),
                                  found.warning->step, 100 * found.allocated)
                    : "no warning";
  fmt::print("{}\t{}\t{}\t{}\n", folder.string(), name_of(job.status()),
             found.seemed_to_grow ? "seemed to grow" : "level", outcome);
}

}  // namespace
}  // namespace torchleak::runner

int main(int argc, char** argv) {
  for (const char* folder : std::span(argv, static_cast<size_t>(argc)).subspan(1))
    torchleak::runner::describe_run(folder);
}
