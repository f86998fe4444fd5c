#include "app/check_command.h"

#include <fmt/core.h>

#include <algorithm>

#include "app/checker.h"
#include "app/filter/baseline.h"
#include "app/fix/fixer.h"
#include "app/output/publish.h"
#include "app/output/terminal.h"
#include "runner/judge/phrases.h"

namespace torchleak {
namespace {

// A fix that overlaps another waits for the next round.
constexpr int kMaxFixRounds = 5;

Applicability least_applicability(const CheckOptions& options) {
  return options.unsafe_fixes ? Applicability::Unsafe : Applicability::Safe;
}

ExitStatus print_patch(const Report& report, const CheckOptions& options) {
  const bool is_for_people = options.output.empty() && is_terminal();
  std::string patch;
  for (const FileChange& change : plan_changes(report, least_applicability(options))) {
    const FileInfo& file = report.files.at(change.source);
    try {
      patch += patch_of(change, file, is_for_people);
    } catch (const FileError& error) {
      warn(fmt::format("{} was left alone: {}", file.shown, error.what()));
    }
  }
  publish(is_for_people ? printable_lines(patch) : patch, options.output);
  mention_gaps(report);
  return patch.empty() || options.exit_zero ? ExitStatus::Clean : ExitStatus::Findings;
}

ExitStatus write_baseline(const Report& report, const CheckOptions& options) {
  const size_t count = Baseline::write(options.new_baseline, report);
  mention_gaps(report);
  tell(fmt::format("{} now accepts {}", options.new_baseline, runner::counted(count, "finding")));
  return ExitStatus::Clean;
}

// Returns how many findings were fixed, and leaves `report` describing the fixed code.
size_t apply_fixes(Report& report, const CheckOptions& options) {
  size_t fixed = 0;
  std::vector<std::string> refused;
  for (int round = 0; round < kMaxFixRounds; ++round) {
    const size_t before = fixed;
    for (const FileChange& change : plan_changes(report, least_applicability(options))) {
      const FileInfo& file = report.files.at(change.source);
      if (std::ranges::count(refused, file.shown) > 0) continue;
      try {
        write_change(change, file);
        fixed += change.fixes;
      } catch (const FileError& error) {
        warn(fmt::format("{} was left alone: {}", file.shown, error.what()));
        refused.push_back(file.shown);
      }
    }
    if (fixed == before) break;
    report = check_projects(options);
  }
  return fixed;
}

}  // namespace

ExitStatus run_check(const CheckOptions& options) {
  Report report = check_projects(options);
  if (!options.new_baseline.empty()) return write_baseline(report, options);
  if (options.diff) return print_patch(report, options);
  const size_t fixed = options.fix ? apply_fixes(report, options) : 0;
  publish_findings(report, options.format, options.output, fixed);
  return report.findings.empty() || options.exit_zero ? ExitStatus::Clean : ExitStatus::Findings;
}

}  // namespace torchleak
