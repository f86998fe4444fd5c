// One check of all that is open, each file in its own project.
#pragma once

#include "app/checker.h"

namespace torchleak::lsp {

struct Job {
  // Counts the changes that the server had seen when it made the job.
  uint64_t revision = 0;
  Buffers buffers;
  std::vector<std::filesystem::path> workspace_folders;
  bool is_preview = false;
};

struct Outcome {
  uint64_t revision = 0;
  bool is_preview = false;
  // By path. The files of a project share one. There is none if the job was abandoned.
  std::map<std::string, std::shared_ptr<const Report>> reports;
  // Such as a faulty configuration.
  std::set<std::string> errors;
  std::chrono::milliseconds duration{};
};

// For the progress function to throw. The work done so far is kept for the next job.
struct Abandoned {};

class Analyser {
 public:
  explicit Analyser(CheckOptions options);

  // Never throws. `on_first_sight` is called before a project is first indexed.
  Outcome run(const Job& job, const Progress& progress, const std::function<void()>& on_first_sight);

 private:
  CheckOptions options_;
  Checker checker_;
  std::set<std::filesystem::path> indexed_;
};

}  // namespace torchleak::lsp
