// The outcome of checking, in the terms that every output format needs.
#pragma once

#include <filesystem>

#include "analysis/program.h"
#include "app/job_report.h"
#include "app/project/encoding.h"
#include "core/torch_version.h"
#include "runner/verdict.h"

namespace torchleak {

struct FileInfo {
  std::filesystem::path absolute;
  // Relative to the working directory.
  std::string shown;
  Encoding encoding;
  // It lies under a path that the user named.
  bool is_reported = false;
};

struct SkippedFile {
  std::string path;
  std::string reason;
};

struct FileDiagnostic {
  std::string path;
  uint32_t line = 0;
  std::string message;
};

struct Report {
  // They own the sources that findings point into.
  std::vector<std::unique_ptr<Program>> programs;
  std::vector<std::unique_ptr<Unit>> native_units;
  std::unordered_map<const Source*, FileInfo> files;
  std::vector<Finding> findings;
  size_t hidden_findings = 0;
  size_t files_checked = 0;
  std::vector<SkippedFile> skipped;
  std::vector<FileDiagnostic> diagnostics;
  TorchVersion torch_version = kNewestKnownTorch;
  // `verify` adds these: a verdict for each finding, in order, and the run without fixes.
  std::vector<runner::Verdict> verdicts;
  std::optional<JobReport> baseline;
  size_t runs = 0;

  const std::string& path_of(const Location& location) const { return files.at(location.source).shown; }
};

}  // namespace torchleak
