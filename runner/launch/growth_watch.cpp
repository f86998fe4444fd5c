#include "runner/launch/growth_watch.h"

#include <ctime>
#include <fstream>
#include <utility>

#include "runner/trace/symbols.h"
#include "runner/trace/trace_reader.h"

namespace torchleak::runner {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using std::chrono::steady_clock;

// So it takes at most half a percent of one core, however long the traces get and however many there are.
constexpr int kPausePerCost = 200;
// A shorter job has its report soon enough.
constexpr auto kFirstPause = 2s;

std::chrono::nanoseconds thread_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

std::optional<EarlyWarning> new_warning_in(const fs::path& file, const std::vector<EarlyWarning>& given) {
  std::ifstream lines(file, std::ios::binary);
  std::optional<Trace> trace = read_trace(lines);
  if (!trace || trace->is_from_launcher) return std::nullopt;
  // Explaining the peak costs far more than the rest.
  trace->journal.reset();
  const Process so_far = judge(std::move(*trace));
  if (!is_certain_early(so_far) || repeats(warning_about(so_far), given)) return std::nullopt;
  // So does reading debug information, which only the lines need.
  std::vector<Trace> traces{*so_far.trace};
  resolve_native_frames(traces);
  return warning_about(judge(std::move(traces.front())));
}

}  // namespace

GrowthWatch::GrowthWatch(fs::path folder, std::string run, std::function<void(const EarlyWarning&)> show)
    : folder_(std::move(folder)),
      run_(std::move(run)),
      show_(std::move(show)),
      due_(steady_clock::now() + kFirstPause) {}

GrowthWatch::Look GrowthWatch::look_at(const fs::path& file, const std::vector<EarlyWarning>& given) {
  const auto began = thread_time();
  std::optional<EarlyWarning> warning = new_warning_in(file, given);
  return {std::move(warning), thread_time() - began};
}

// In turn, among those that have gained something.
std::optional<fs::path> GrowthWatch::next_file() {
  std::vector<fs::path> files = trace_files(folder_);
  std::ranges::rotate(files, std::ranges::upper_bound(files, last_file_));
  for (const fs::path& file : files) {
    if (!file.filename().string().starts_with(run_)) continue;
    std::error_code error;
    const uintmax_t size = fs::file_size(file, error);
    if (!error && std::exchange(sizes_[file], size) != size) return last_file_ = file;
  }
  return std::nullopt;
}

void GrowthWatch::look() {
  const auto now = steady_clock::now();
  try {
    if (running_.valid()) {
      if (running_.wait_for(0s) != std::future_status::ready) return;
      auto [warning, cost] = running_.get();
      due_ += kPausePerCost * cost;
      if (warning) show_(given_.emplace_back(std::move(*warning)));
    }
    if (now < due_) return;
    const auto began = thread_time();
    const std::optional<fs::path> file = next_file();
    due_ = now + kPausePerCost * (thread_time() - began);
    if (file) running_ = std::async(std::launch::async, look_at, *file, given_);
  } catch (const std::exception&) {
    // The folder is gone, or there is no memory or thread to spare. The job goes on, and so does its report.
    due_ = now + 10s;
  }
}

std::vector<EarlyWarning> GrowthWatch::finish() {
  running_ = {};
  return given_;
}

}  // namespace torchleak::runner
