#include "runner/launch/child_watch.h"

#include <fmt/core.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <fstream>
#include <nlohmann/json.hpp>

namespace torchleak::runner {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

// After a look, it rests this many times as long as that kept a core busy.
constexpr int kRestFactor = 200;
// So the trace is there even if torchleak is killed with the job.
constexpr auto kBetweenWrites = 30s;
constexpr size_t kMaxRunning = 64;
constexpr size_t kMaxEnded = 16;

std::chrono::nanoseconds processor_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

std::string host_name() {
  utsname system{};
  uname(&system);
  return system.nodename;
}

std::string without_slashes(std::string text) {
  std::ranges::replace(text, '/', '_');
  return text;
}

nlohmann::json to_json(const std::vector<ChildReading>& readings) {
  nlohmann::json rows = nlohmann::json::array();
  for (const ChildReading& reading : readings) {
    nlohmann::json progress = nlohmann::json::array();
    for (const auto& [pid, steps] : reading.progress)
      progress.push_back(nlohmann::json::array({pid, std::vector<int64_t>(steps.begin(), steps.end())}));
    rows.push_back(nlohmann::json::array(
        {std::round(10 * reading.age) / 10, std::llround(reading.private_bytes), progress}));
  }
  return rows;
}

// A command's name need not be valid UTF-8.
std::string text_of_record(const nlohmann::json& record) {
  return record.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

// No reader sees half of it.
bool replace_file(const fs::path& file, const std::string& text) {
  const fs::path draft = fs::path(file).replace_extension(".part");
  std::ofstream stream(draft, std::ios::binary);
  stream << text;
  stream.close();
  if (stream && std::rename(draft.c_str(), file.c_str()) == 0) return true;
  unlink(draft.c_str());
  return false;
}

}  // namespace

ChildWatch::ChildWatch(const fs::path& folder, const std::string& run)
    : run_(run),
      host_(host_name()),
      file_(folder / fmt::format("{}-{}-{}-children.jsonl", run, without_slashes(host_), getpid())),
      follower_(folder, run, host_),
      earlier_(list_processes()) {}

void ChildWatch::look() {
  const Time now = std::chrono::steady_clock::now();
  if (now < next_look_) return;
  const auto began = processor_time();
  const bool is_write_due = now >= next_write_;
  // Their ids may have gone to new processes.
  if (is_write_due) unrelated_.clear();
  update_children(now);
  // A rise is judged over steps, so between steps there is nothing to learn.
  if (follower_.catch_up()) take_readings(now);
  if (is_write_due) {
    write(false);
    next_write_ = now + kBetweenWrites;
  }
  next_look_ = now + kRestFactor * (processor_time() - began);
}

// Orphans count too, since torchleak adopts them.
bool ChildWatch::is_of_command(pid_t id, const ProcessTable& table) const {
  // The table is not read in one instant, so a reused id could close a circle.
  for (size_t depth = 0; depth < table.size(); ++depth) {
    const auto process = table.find(id);
    if (process == table.end()) return false;
    const auto earlier = earlier_.find(id);
    if (earlier != earlier_.end() && earlier->second.started == process->second.started) return false;
    id = process->second.parent;
    if (id == getpid()) return true;
  }
  return false;
}

void ChildWatch::update_children(Time now) {
  const ProcessTable table = list_processes(unrelated_);
  for (auto child = running_.begin(); child != running_.end();) {
    const auto process = table.find(child->first);
    if (process != table.end() && process->second.started == child->second.listed.started) {
      (child++)->second.listed = process->second;
    } else {
      keep_ended(std::move(child->second));
      child = running_.erase(child);
    }
  }
  for (const auto& [id, process] : table) {
    if (running_.contains(id)) continue;
    if (is_of_command(id, table)) {
      running_[id] = {.listed = process, .own_id = own_id_of(id), .first_seen = now};
    } else {
      unrelated_.insert(id);
    }
  }
}

// Growth must last through most of the job, so the shortest lives matter least.
void ChildWatch::keep_ended(Child child) {
  if (!child.is_notable()) return;
  ended_.push_back(std::move(child));
  if (ended_.size() > kMaxEnded)
    ended_.erase(std::ranges::min_element(ended_, {}, [](const Child& one) { return one.log.age(); }));
}

// Ranks overtake each other all the time, so the leader stays until it ends or falls far behind.
void ChildWatch::choose_leader() {
  std::map<int64_t, double> counts;
  for (const auto& [id, child] : running_) {
    if (const auto steps = follower_.steps().find(child.own_id); steps != follower_.steps().end())
      counts[child.own_id] = std::ranges::max(steps->second);
  }
  if (counts.empty()) return;
  const auto [first, most] =
      *std::ranges::max_element(counts, {}, [](const auto& one) { return one.second; });
  if (2 * counts[leader_] < most) leader_ = first;
}

std::vector<StepCounts> ChildWatch::progress_for(const Child& child) const {
  std::vector<StepCounts> progress;
  const auto add = [&](int64_t pid) {
    const auto steps = follower_.steps().find(pid);
    if (steps != follower_.steps().end() && std::ranges::count(progress, pid, &StepCounts::pid) == 0)
      progress.push_back({pid, steps->second});
  };
  auto ancestor = running_.find(child.listed.parent);
  for (size_t depth = 0; ancestor != running_.end() && depth < running_.size(); ++depth) {
    add(ancestor->second.own_id);
    ancestor = running_.find(ancestor->second.listed.parent);
  }
  if (leader_ != child.own_id) add(leader_);
  return progress;
}

void ChildWatch::take_readings(Time now) {
  choose_leader();
  for (auto& [id, child] : running_) {
    std::vector<StepCounts> progress = progress_for(child);
    if (progress.empty() || child.is_torch_worker) continue;
    const std::optional<double> bytes = private_bytes_of(id);
    if (!bytes) continue;
    child.log.add(
        {std::chrono::duration<double>(now - child.first_seen).count(), *bytes, std::move(progress)});
    if (child.name || child.log.age() < kChildStartSeconds || child.log.rise() < kLeastChildRise) continue;
    child.name = command_name_of(id);
    child.is_torch_worker = is_torch_worker(id);
  }
}

std::vector<const ChildWatch::Child*> ChildWatch::notable_children() const {
  std::vector<const Child*> children;
  for (const auto& [id, child] : running_) {
    if (child.is_notable()) children.push_back(&child);
  }
  std::ranges::sort(children, std::greater(), [](const Child* one) { return one->log.rise(); });
  children.resize(std::min(children.size(), kMaxRunning));
  for (const Child& child : ended_) children.push_back(&child);
  return children;
}

bool ChildWatch::write(bool is_final) const {
  const std::vector<const Child*> children = notable_children();
  if (children.empty()) return true;
  std::string text = text_of_record({{"type", "torchleak-trace"},
                                     {"version", 1},
                                     {"run", run_},
                                     {"host", host_},
                                     {"pid", getpid()},
                                     {"writer", "launcher"}});
  for (const Child* child : children) {
    text += text_of_record({{"type", "child"},
                            {"pid", child->own_id},
                            {"name", child->name.value_or("")},
                            {"readings", to_json(child->log.readings())}});
  }
  if (is_final) text += text_of_record({{"type", "end"}});
  return replace_file(file_, text);
}

}  // namespace torchleak::runner
