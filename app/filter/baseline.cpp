#include "app/filter/baseline.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "app/output/replaceable.h"
#include "app/project/roots.h"

namespace torchleak {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr int kBaselineVersion = 1;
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
  if (!json["version"].is_number()) throw FileError("it has no `version` number");
  if (json["version"] != kBaselineVersion)
    throw FileError(fmt::format("this torchleak reads version {}; a newer one may help", kBaselineVersion));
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

// Where the paths of a project's entries start. Projects that share a baseline must not share a path.
fs::path anchor_for(const ProjectInfo& project, const fs::path& baseline) {
  std::error_code ignored;
  const fs::path folder = fs::weakly_canonical(fs::absolute(baseline).parent_path(), ignored);
  std::optional<fs::path> home = repository_of(folder);
  if (!home) home = project.origin == Origin::Rootless ? folder : root_above(folder);
  return home && project.origin != Origin::Installed && is_under(project.root, *home) ? *home : project.top;
}

std::string entry_path(const Finding& finding, const Report& report, const fs::path& baseline) {
  const FileInfo& file = report.files.at(finding.location.source);
  return entry_path(below(file.absolute, anchor_for(report.projects[file.project], baseline)));
}

// What a report can say about the entries of a baseline.
class Coverage {
 public:
  Coverage(const Report& report, const fs::path& baseline) {
    for (const ProjectInfo& project : report.projects) {
      const fs::path& anchor = places_.emplace_back(anchor_for(project, baseline), project.root).first;
      for (const std::string& path : project.understood)
        checkers_[entry_path(below(path, anchor))] = &project;
    }
  }

  bool was_checked(const Baseline::Entry& entry) const {
    const auto file = checkers_.find(entry.path);
    return file != checkers_.end() && file->second->rules.contains(entry.rule) &&
           entry.severity >= file->second->least_severity;
  }

  bool has_lost_its_file(const Baseline::Entry& entry) const {
    bool is_sought = false;
    for (const auto& [anchor, root] : places_) {
      if (is_present(anchor / entry.path)) return false;
      is_sought |= is_under(anchor / entry.path, root);
    }
    return is_sought;
  }

 private:
  // Each project's anchor and root.
  std::vector<std::pair<fs::path, fs::path>> places_;
  std::map<std::string, const ProjectInfo*> checkers_;
};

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
                     kFormatName, kBaselineVersion, lines);
}

std::vector<Baseline::Entry> entries_to_replace(const fs::path& file) {
  if (!is_present(file)) return {};
  if (is_named_as_source(file)) throw FileError("it is source code");
  std::error_code ignored;
  if (fs::file_size(file, ignored) > 0) return read_entries(file);
  if (fs::hard_link_count(file, ignored) > 1) throw FileError("it is a hard link to another file");
  return {};
}

[[noreturn]] void leave_alone(const fs::path& file, const FileError& error) {
  throw UsageError(fmt::format("{} was left alone: {}", file.string(), error.what()));
}

std::vector<Baseline::Entry> entries_to_keep(const fs::path& file, const Report& report) {
  std::vector<Baseline::Entry> entries = entries_to_replace(file);
  if (entries.empty()) return entries;
  const Coverage coverage(report, file);
  std::erase_if(entries, [&](const Baseline::Entry& entry) {
    return coverage.was_checked(entry) || coverage.has_lost_its_file(entry);
  });
  return entries;
}

}  // namespace

Baseline::Baseline(const fs::path& file) : file_(file) {
  try {
    for (const Entry& entry : read_entries(file))
      unmatched_.emplace(std::pair(entry.path, entry.fingerprint), entry);
  } catch (const FileError& error) {
    throw UsageError(fmt::format("{}: {}{}", shown_path(fs::absolute(file)), error.what(),
                                 is_present(file) ? "" : "; --write-baseline makes one"));
  }
}

bool Baseline::accepts(const Finding& finding, const Report& report) {
  const auto [first, last] =
      unmatched_.equal_range({entry_path(finding, report, file_), finding.fingerprint});
  if (first == last) return false;
  const bool is_as_known = finding.severity <= first->second.severity;
  unmatched_.erase(first);
  return is_as_known;
}

size_t Baseline::count_stale(const Report& report) const {
  if (unmatched_.empty()) return 0;
  const Coverage coverage(report, file_);
  return static_cast<size_t>(std::ranges::count_if(
      unmatched_, [&](const auto& entry) { return coverage.was_checked(entry.second); }));
}

void Baseline::require_replaceable(const fs::path& file) {
  try {
    entries_to_replace(file);
  } catch (const FileError& error) {
    leave_alone(file, error);
  }
}

size_t Baseline::write(const fs::path& file, const Report& report) {
  try {
    std::vector<Entry> entries = entries_to_keep(file, report);
    for (const Finding& finding : report.findings) {
      Entry entry{entry_path(finding, report, file), std::string(finding.rule), finding.message,
                  finding.fingerprint, finding.severity};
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
    leave_alone(file, error);
  }
}

}  // namespace torchleak
