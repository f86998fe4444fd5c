#include "runner/launch/step_follower.h"

#include <fstream>
#include <utility>

#include "runner/error.h"
#include "runner/trace/trace_fields.h"
#include "runner/trace/trace_reader.h"

namespace torchleak::runner {
namespace {

namespace fs = std::filesystem;

// Bounds what a damaged trace can ask for.
constexpr size_t kMaxClocks = 1024;

std::vector<fs::path> files_in(const fs::path& folder) {
  try {
    return trace_files(folder);
  } catch (const RunError&) {
    // The job goes on, and the judge will say what became of the folder.
    return {};
  }
}

}  // namespace

StepFollower::StepFollower(fs::path folder, std::string run, std::string host)
    : folder_(std::move(folder)), run_(std::move(run)), host_(std::move(host)) {}

bool StepFollower::catch_up() {
  bool has_stepped = false;
  for (const fs::path& file : files_in(folder_)) {
    if (!file.filename().string().starts_with(run_)) continue;
    Followed& trace = traces_[file];
    std::error_code error;
    if (trace.is_ignored || fs::file_size(file, error) <= trace.bytes_read || error) continue;
    std::ifstream lines(file, std::ios::binary);
    lines.seekg(static_cast<std::streamoff>(trace.bytes_read));
    // A line without its end is still being written.
    for (std::string line; !trace.is_ignored && std::getline(lines, line) && !lines.eof();) {
      has_stepped = read_line(line, trace) || has_stepped;
      trace.bytes_read += line.size() + 1;
    }
  }
  return has_stepped;
}

bool StepFollower::read_line(const std::string& line, Followed& trace) {
  const bool is_step = line.starts_with(R"({"type":"step")") || line.starts_with(R"({"type":"gpu_sample")");
  trace.is_ignored = line.starts_with(R"({"type":"worker")");
  if (!is_step && trace.bytes_read > 0) return false;
  try {
    const auto record = fields::Json::parse(line);
    if (!is_step) {
      trace.pid = static_cast<int64_t>(fields::figure(record, "pid"));
      trace.is_ignored = record.value("host", "") != host_;
      return false;
    }
    const size_t clock = fields::index(record.at("clock"));
    if (clock >= kMaxClocks) return false;
    std::vector<double>& steps = steps_[trace.pid];
    steps.resize(std::max(steps.size(), clock + 1));
    steps[clock] = fields::figure(record, "step");
    return true;
  } catch (const std::exception&) {
    // The judge reports the damage.
    trace.is_ignored = true;
    return false;
  }
}

}  // namespace torchleak::runner
