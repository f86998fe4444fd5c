// Reads the memory of the command's processes from outside, and writes a trace of those in which it rose.
#pragma once

#include <chrono>

#include "runner/launch/child_log.h"
#include "runner/launch/process_table.h"
#include "runner/launch/step_follower.h"

namespace torchleak::runner {

// Make it before the command is started.
class ChildWatch {
 public:
  ChildWatch(const std::filesystem::path& folder, const std::string& run);

  // Call it a few times a second. It does nothing while that would take too much of a core.
  void look();
  // False if there was something to write, and that failed.
  bool finish() const { return write(true); }
  const std::filesystem::path& file() const { return file_; }

 private:
  using Time = std::chrono::steady_clock::time_point;

  struct Child {
    ListedProcess listed;
    pid_t own_id = 0;
    Time first_seen;
    ChildLog log;
    // These are looked up once it has risen, and so is past any `exec`.
    std::optional<std::string> name;
    bool is_torch_worker = false;

    bool is_notable() const { return name && !is_torch_worker; }
  };

  bool is_of_command(pid_t id, const ProcessTable& table) const;
  void update_children(Time now);
  void keep_ended(Child child);
  void choose_leader();
  std::vector<StepCounts> progress_for(const Child& child) const;
  void take_readings(Time now);
  std::vector<const Child*> notable_children() const;
  bool write(bool is_final) const;

  std::string run_;
  std::string host_;
  std::filesystem::path file_;
  StepFollower follower_;
  // A shell can hand torchleak children, such as the `tee` of a process substitution.
  ProcessTable earlier_;
  // The machine's other processes. There can be thousands, so they are not read at every look.
  std::set<pid_t> unrelated_;
  std::map<pid_t, Child> running_;
  std::vector<Child> ended_;
  // Its steps also count for processes that do not descend from it, such as a server that a script started.
  int64_t leader_ = 0;
  Time next_look_;
  Time next_write_;
};

}  // namespace torchleak::runner
