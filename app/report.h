// The outcome of checking, in the terms that every output format needs.
#pragma once

#include <filesystem>
#include <memory>
#include <set>

#include "analysis/code.h"
#include "app/job_report.h"
#include "app/options.h"
#include "app/project/encoding.h"
#include "app/rule_selection.h"
#include "app/unexplained_growth.h"
#include "core/torch_version.h"
#include "runner/verify/verdict.h"

namespace torchleak {

struct FileInfo {
  // It owns the source that findings point into.
  std::shared_ptr<const Unit> unit;
  std::filesystem::path absolute;
  // Relative to the working directory.
  std::string shown;
  Encoding encoding;
  // Its index among the report's projects.
  size_t project = 0;
  // It lies under a path that the user named.
  bool is_reported = false;
};

// How a project came to have its root.
enum class Origin : uint8_t { Marked, Chosen, Rootless, Installed };

struct ProjectInfo {
  std::filesystem::path root;
  // That of its repository, or else its root.
  std::filesystem::path top;
  Origin origin = Origin::Marked;
  RuleSet rules;
  Severity least_severity = Severity::Warning;
  // The reported files that were checked in full, so that a finding that is missing is gone.
  std::set<std::string> understood;
};

struct SkippedFile {
  std::string path;
  std::string reason;
};

enum class Gap : uint8_t { NotUnderstood, MalformedSuppression, UnusedSuppression };

std::string_view name_of(Gap kind);

struct FileDiagnostic {
  Location location;
  Gap kind = Gap::NotUnderstood;
  std::string message;
};

// A limit made the analysis leave something out here.
struct LimitReached {
  Location location;
  std::string_view limit;
};

enum class Silence : uint8_t { Suppressed, Ignored, InBaseline, Hidden };

struct SilencedFinding {
  Finding finding;
  Silence why = Silence::Suppressed;
};

struct Report {
  std::vector<ProjectInfo> projects;
  // Those that findings and diagnostics point into.
  std::unordered_map<const Source*, FileInfo> files;
  std::vector<Finding> findings;
  // Left out for their severity, by a comment, and by the baseline.
  size_t hidden_findings = 0;
  size_t suppressed_findings = 0;
  size_t accepted_findings = 0;
  // All those, and the ones that the settings ignore in their file.
  std::vector<SilencedFinding> silenced;
  // In the baseline, for findings that are gone.
  size_t stale_entries = 0;
  size_t files_checked = 0;
  std::vector<SkippedFile> skipped;
  std::vector<FileDiagnostic> diagnostics;
  size_t limit_count = 0;
  // A place costs the reading of its file, so only the first is listed unless all will be shown.
  bool lists_every_limit = false;
  std::vector<LimitReached> limits;
  TorchVersion torch_version = kNewestKnownTorch;
  // `verify` adds these: a verdict for each finding, in order, and the run without fixes.
  std::vector<runner::Verdict> verdicts;
  std::optional<JobReport> baseline;
  // It points into `baseline`.
  std::vector<UnexplainedGrowth> growths;
  size_t runs = 0;

  const std::string& path_of(const Location& location) const { return files.at(location.source).shown; }
  // "a.py:3" and "a.py:3:5"; in a notebook, "a.ipynb:cell 2:3".
  std::string line_of(const Location& location) const;
  std::string place_of(const Location& location) const;
};

}  // namespace torchleak
