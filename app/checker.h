// Checks the projects that the options name, and remembers them so that the next check redoes only what
// changed.
#pragma once

#include "app/project/discovery.h"
#include "core/progress.h"

namespace torchleak {

// For one thread at a time. A report stays valid whatever happens to the checker.
class Checker {
 public:
  Checker();
  Checker(const Checker&) = delete;
  Checker& operator=(const Checker&) = delete;
  ~Checker();

  // Throws UsageError.
  Report check(const CheckOptions& options, const Progress& progress, const Buffers& buffers = {});
  // Frees the projects that no check has touched since the last call.
  void forget_unused();

 private:
  struct Memory;
  struct Listing {
    std::vector<ProjectFiles> projects;
    std::vector<SkippedFile> skipped;
    bool is_used = true;
  };

  // A preview takes the files that the last check of the same paths found.
  const Listing& listing_for(const CheckOptions& options, const Buffers& buffers);
  Report attempt(const CheckOptions& options, const Progress& progress, const Buffers& buffers);
  Memory& memory_for(const ProjectFiles& project, const CheckOptions& options);

  std::map<std::pair<std::filesystem::path, Digest>, std::unique_ptr<Memory>> projects_;
  std::map<decltype(CheckOptions::paths), Listing> listings_;
};

// For a command: with progress on a terminal, and a checker that lasts as long as the process.
Report check_projects(const CheckOptions& options);

}  // namespace torchleak
