#include "app/filter/baseline.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace torchleak {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr int kFormatVersion = 1;
constexpr const char* kFormatName = "torchleak-baseline";
constexpr size_t kMaxBaselineBytes = size_t{256} << 20U;

std::string text_in(const nlohmann::json& entry, const char* key, size_t number) {
  if (!entry.contains(key) || !entry[key].is_string())
    throw FileError(fmt::format("finding {} has no `{}`", number, key));
  return entry[key];
}

nlohmann::json parse(const std::string& text) {
  try {
    return nlohmann::json::parse(text);
  } catch (const nlohmann::json::parse_error& error) {
    const std::string_view read = std::string_view(text).substr(0, error.byte - 1);
    throw FileError(
        fmt::format("line {} is not valid JSON{}", std::ranges::count(read, '\n') + 1,
                    text.find("\n<<<<<<<") == std::string::npos ? "" : "; it has a merge conflict"));
  } catch (const nlohmann::json::out_of_range&) {
    throw FileError("not a torchleak baseline");
  }
}

std::vector<Baseline::Entry> read_entries(const fs::path& file) {
  nlohmann::json json = parse(decode_utf8(read_file(file, kMaxBaselineBytes)).first);
  if (!json.is_object() || json["format"] != kFormatName) throw FileError("not a torchleak baseline");
  if (json["version"] != kFormatVersion)
    throw FileError(fmt::format("this torchleak reads version {}; a newer one may help", kFormatVersion));
  if (!json["findings"].is_array()) throw FileError("it has no list of `findings`");
  std::vector<Baseline::Entry> entries;
  for (const nlohmann::json& entry : json["findings"]) {
    const auto text = [&](const char* key) { return text_in(entry, key, entries.size() + 1); };
    const std::optional<Severity> severity = severity_named(text("severity"));
    if (!severity) throw FileError(fmt::format("finding {} has an unknown severity", entries.size() + 1));
    entries.push_back({text("path"), text("rule"), text("message"), text("fingerprint"), *severity});
  }
  return entries;
}

std::string json_text(std::string_view text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

// As it reads back from JSON, which cannot hold a name that is not UTF-8.
std::string entry_path(std::string_view path) { return Json::parse(json_text(path)); }

// The rules that ran, for each file that was reported on.
std::map<std::string, const RuleSet*> coverage_of(const Report& report) {
  std::map<std::string, const RuleSet*> coverage;
  for (const ProjectInfo& project : report.projects) {
    for (const std::string& path : project.understood) coverage[entry_path(path)] = &project.rules;
  }
  return coverage;
}

bool was_checked(const Baseline::Entry& entry, const std::map<std::string, const RuleSet*>& coverage) {
  const auto file = coverage.find(entry.path);
  return file != coverage.end() && file->second->contains(entry.rule);
}

// A line for each, so that a diff shows what came and went.
std::string text_of(const std::vector<Baseline::Entry>& entries) {
  std::string lines;
  for (const auto& [path, rule, message, fingerprint, severity] : entries) {
    lines +=
        fmt::format(R"({}{{"path": {}, "rule": {}, "severity": "{}", "message": {}, "fingerprint": {}}})",
                    lines.empty() ? "\n    " : ",\n    ", json_text(path), json_text(rule), name_of(severity),
                    json_text(message), json_text(fingerprint));
  }
  return fmt::format("{{\n  \"format\": \"{}\",\n  \"version\": {},\n  \"findings\": [{}\n  ]\n}}\n",
                     kFormatName, kFormatVersion, lines);
}

std::vector<Baseline::Entry> entries_to_keep(const fs::path& file, const Report& report) {
  std::error_code ignored;
  if (!is_present(file) || fs::file_size(file, ignored) == 0) return {};
  std::vector<Baseline::Entry> entries = read_entries(file);
  const auto coverage = coverage_of(report);
  std::erase_if(entries, [&](const Baseline::Entry& entry) {
    const auto has_file = [&](const ProjectInfo& project) { return is_present(project.top / entry.path); };
    return was_checked(entry, coverage) || std::ranges::none_of(report.projects, has_file);
  });
  return entries;
}

}  // namespace

Baseline::Baseline(const fs::path& file) {
  try {
    for (const Entry& entry : read_entries(file)) unmatched_.emplace(entry.fingerprint, entry);
  } catch (const FileError& error) {
    throw UsageError(fmt::format("{}: {}{}", shown_path(fs::absolute(file)), error.what(),
                                 is_present(file) ? "" : "; --write-baseline makes one"));
  }
}

bool Baseline::accepts(const Finding& finding) {
  const auto [first, last] = unmatched_.equal_range(finding.fingerprint);
  if (first == last) return false;
  const bool is_as_known = finding.severity <= first->second.severity;
  unmatched_.erase(first);
  return is_as_known;
}

size_t Baseline::count_stale(const Report& report) const {
  if (unmatched_.empty()) return 0;
  const auto coverage = coverage_of(report);
  return static_cast<size_t>(std::ranges::count_if(
      unmatched_, [&](const auto& entry) { return was_checked(entry.second, coverage); }));
}

size_t Baseline::write(const fs::path& file, const Report& report) {
  try {
    std::vector<Entry> entries = entries_to_keep(file, report);
    for (const Finding& finding : report.findings) {
      const FileInfo& home = report.files.at(finding.location.source);
      Entry entry{entry_path(below(home.absolute, report.projects[home.project].top)),
                  std::string(finding.rule), finding.message, finding.fingerprint, finding.severity};
      entries.insert(entries.begin(), std::move(entry));
    }
    // A finding outside the named paths may have been kept as well; the new one comes first.
    const auto identity = [](const Entry& entry) { return std::tie(entry.path, entry.fingerprint); };
    std::ranges::stable_sort(entries, {}, identity);
    entries.erase(std::ranges::unique(entries, {}, identity).begin(), entries.end());
    std::ranges::sort(entries);
    write_file(file, text_of(entries));
    return entries.size();
  } catch (const FileError& error) {
    throw UsageError(fmt::format("{} was left alone: {}", file.string(), error.what()));
  }
}

}  // namespace torchleak
