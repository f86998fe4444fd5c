// What applies to one project: its configuration, with the flags on top.
#pragma once

#include <filesystem>
#include <map>
#include <optional>

#include "app/options.h"
#include "app/project/path_pattern.h"
#include "app/rule_selection.h"
#include "core/torch_version.h"

namespace torchleak {

// One glob of the user's, with the folder that it is relative to.
struct PlacedPatterns {
  std::filesystem::path base;
  std::vector<PathPattern> choices;

  // Throws UsageError.
  static PlacedPatterns read(const std::string& text, const std::filesystem::path& base);
  bool match(const std::filesystem::path& path, bool is_folder) const;
  bool cover(const std::filesystem::path& file) const;
};

struct PerFileIgnore {
  PlacedPatterns files;
  bool is_for_the_others = false;
  RuleSet rules;
};

struct NativeSettings {
  // `-I` and `-D`.
  std::vector<std::string> flags;
  std::filesystem::path compile_commands;
  bool uses_real_headers = false;
};

struct Settings {
  RuleSet rules = all_rules();
  std::vector<PerFileIgnore> per_file_ignores;
  std::map<std::string_view, Severity> severities;
  Severity least_severity = Severity::Warning;
  std::vector<PlacedPatterns> exclude;
  bool forces_exclusion = false;
  bool respects_gitignore = true;
  std::optional<TorchVersion> torch_version;
  std::vector<std::filesystem::path> models;
  std::filesystem::path baseline;
  NativeSettings native;

  bool ignores(std::string_view rule, const std::filesystem::path& file) const;
};

// From the nearest configuration at or above `root`; with an empty `root`, from the options alone.
// Throws UsageError.
Settings settings_for(const std::filesystem::path& root, const CheckOptions& options);
// Throws UsageError.
TorchVersion torch_version_named(const std::string& text);

}  // namespace torchleak
