#include "app/output/destinations.h"

#include <fmt/core.h>

#include "app/filter/baseline.h"
#include "app/output/publish.h"
#include "app/output/replaceable.h"

namespace torchleak {
namespace {

namespace fs = std::filesystem;

struct Destination {
  std::string_view flag;
  std::string path;
};

// Neither need exist yet.
bool is_same_file(const fs::path& one, const fs::path& other) {
  std::error_code error;
  if (other.empty()) return false;
  if (fs::equivalent(one, other, error)) return true;
  const fs::path place = fs::weakly_canonical(fs::absolute(one), error);
  return !error && place == fs::weakly_canonical(fs::absolute(other), error);
}

// What torchleak is to read, and what the user's command may read or write.
std::vector<std::string> other_files_named(const CheckOptions& checking, const RunOptions& running) {
  std::vector<std::string> files{checking.config, checking.baseline, checking.compile_commands,
                                 running.step.substr(0, running.step.rfind(':'))};
  files.insert(files.end(), checking.paths.begin(), checking.paths.end());
  files.insert(files.end(), checking.models.begin(), checking.models.end());
  for (const std::string& word : running.command) {
    const std::string value = word.substr(word.find('=') + 1);
    // A bare word, as in `make report`, is seldom a file that is yet to be written.
    if (value.find_first_of("./") != std::string::npos || is_present(value)) files.push_back(value);
  }
  return files;
}

}  // namespace

void require_safe_destinations(const CheckOptions& checking, const RunOptions& running) {
  std::vector<Destination> taken{{"--cache-dir", checking.cache_folder}};
  // With no command to run, the traces are only read.
  if (!running.command.empty()) taken.push_back({"--trace-dir", running.trace_folder});
  for (const auto& [flag, folder] : taken) {
    std::error_code ignored;
    if (is_present(folder) && !fs::is_directory(folder, ignored))
      throw UsageError(fmt::format("{} {}: not a folder", flag, folder));
  }
  if (!checking.new_baseline.empty()) Baseline::require_replaceable(checking.new_baseline);

  const std::vector<std::string> others = other_files_named(checking, running);
  for (const Destination& report :
       {Destination{"--output", checking.output}, Destination{"--output", running.output},
        Destination{"--html", running.html}}) {
    require_writable(report.path);
    if (report.path.empty() || is_stream(report.path)) continue;
    for (const Destination& earlier : taken) {
      if (is_same_file(report.path, earlier.path))
        throw UsageError(fmt::format("{} and {} both name {}", earlier.flag, report.flag, report.path));
    }
    taken.push_back(report);
    // `check * --output report.txt` names its last report.
    if (holds_report(report.path)) continue;
    for (const std::string& other : others) {
      if (is_same_file(report.path, other))
        throw UsageError(
            fmt::format("{} {}: the command line also names this file for another use; choose "
                        "another for the report",
                        report.flag, report.path));
    }
  }
}

}  // namespace torchleak
