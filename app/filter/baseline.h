// The findings that a project has accepted for now, so that only new ones fail it.
#pragma once

#include "app/report.h"

namespace torchleak {

class Baseline {
 public:
  struct Entry {
    // From the top of the baseline's repository or project; outside that, from the top of the file's.
    std::string path;
    std::string rule;
    std::string message;
    std::string fingerprint;
    Severity severity = Severity::Note;

    auto operator<=>(const Entry&) const = default;
  };

  // Throws UsageError.
  explicit Baseline(const std::filesystem::path& file);

  // Each entry stands for one finding. One that has become graver is new.
  bool accepts(const Finding& finding, const Report& report);
  // The entries that matched nothing, though their file and rule were checked.
  size_t count_stale(const Report& report) const;

  // Fails as `write` would for a file that is no baseline, before the work is done.
  static void require_replaceable(const std::filesystem::path& file);
  // Records the report's findings, and keeps the entries of files, rules and severities that it did not
  // check. Returns the number of entries. Throws UsageError, and never replaces anything but a baseline.
  static size_t write(const std::filesystem::path& file, const Report& report);

 private:
  std::filesystem::path file_;
  // By path and fingerprint.
  std::multimap<std::pair<std::string, std::string>, Entry> unmatched_;
};

}  // namespace torchleak
