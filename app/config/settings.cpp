#include "app/config/settings.h"

#include <fmt/core.h>

#include <algorithm>

#include "app/config/config_file.h"
#include "app/project/files.h"
#include "app/project/roots.h"

namespace torchleak {
namespace {

namespace fs = std::filesystem;

void choose_rules(Settings& settings, const CheckOptions& options) {
  if (!options.select.empty()) settings.rules.clear();
  for (const std::string& pattern : options.select) settings.rules.merge(rules_matching(pattern));
  for (const std::string& pattern : options.ignore) {
    for (const std::string_view rule : rules_matching(pattern)) settings.rules.erase(rule);
  }
}

void apply_flags(Settings& settings, const CheckOptions& options) {
  choose_rules(settings, options);
  for (const std::string& text : options.exclude)
    settings.exclude.push_back(PlacedPatterns::read(text, working_directory()));
  settings.least_severity = options.least_severity.value_or(settings.least_severity);
  settings.forces_exclusion = options.forces_exclusion.value_or(settings.forces_exclusion);
  settings.respects_gitignore = options.respects_gitignore.value_or(settings.respects_gitignore);
  try {
    if (!options.torch_version.empty()) settings.torch_version = torch_version_named(options.torch_version);
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("--torch-version: {}", error.what()));
  }
  settings.models.insert(settings.models.end(), options.models.begin(), options.models.end());
  if (!options.baseline.empty()) settings.baseline = options.baseline;
  if (options.avoids_baseline || !options.new_baseline.empty()) settings.baseline.clear();
  if (!options.compile_commands.empty()) settings.native.compile_commands = options.compile_commands;
  settings.native.uses_real_headers = options.real_headers.value_or(settings.native.uses_real_headers);
}

}  // namespace

PlacedPatterns PlacedPatterns::read(const std::string& text, const fs::path& base) {
  try {
    // As in Ruff, and unlike in `.gitignore`, a first slash means the root of the file system.
    if (text.starts_with('/')) return {"/", patterns_with_braces(text)};
    if (!text.starts_with("../")) return {base, patterns_with_braces(text)};
    // The folders above stay out of the pattern, since their names may look like globs.
    fs::path start = base;
    std::string_view rest = text;
    for (; rest.starts_with("../"); rest.remove_prefix(3)) start = start.parent_path();
    return {start, patterns_with_braces("./" + std::string(rest))};
  } catch (const std::invalid_argument& error) {
    throw UsageError(fmt::format("bad pattern `{}`: {}", text, error.what()));
  }
}

bool PlacedPatterns::match(const fs::path& path, bool is_folder) const {
  const std::string_view relative = is_under(path, base) ? below(path, base) : path.native();
  return std::ranges::any_of(choices,
                             [&](const PathPattern& one) { return one.matches(relative, is_folder); });
}

bool PlacedPatterns::cover(const fs::path& file) const {
  if (!is_under(file, base)) return match(file, false);
  return std::ranges::any_of(choices,
                             [&](const PathPattern& one) { return one.covers(below(file, base), false); });
}

bool Settings::ignores(std::string_view rule, const fs::path& file) const {
  return std::ranges::any_of(per_file_ignores, [&](const PerFileIgnore& entry) {
    return entry.rules.contains(rule) && entry.files.cover(file) != entry.is_for_the_others;
  });
}

Settings settings_for(const fs::path& root, const CheckOptions& options) {
  Settings settings;
  if (!options.config.empty()) {
    settings = read_config(fs::absolute(options.config));
  } else if (!options.is_isolated && !root.empty()) {
    if (const std::optional<fs::path> folder = nearest_folder(root, has_config))
      settings = read_config(config_in(*folder));
  }
  apply_flags(settings, options);
  return settings;
}

TorchVersion torch_version_named(const std::string& text) {
  const std::optional<TorchVersion> version = TorchVersion::parse(text);
  if (!version) throw UsageError(fmt::format("expected a release such as 2.4, not `{}`", text));
  return *version;
}

}  // namespace torchleak
