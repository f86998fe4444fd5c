#include "app/fix/fixer.h"

#include <algorithm>

#include "app/fix/patch.h"
#include "frontends/python/frontend.h"

namespace torchleak {
namespace {

Range extent_of(const Fix& fix) { return {fix.edits.front().location.range.begin, fix.edits.back().location.range.end}; }

}  // namespace

std::vector<FileChange> plan_changes(const Report& report, Applicability least) {
  std::map<std::string, FileChange> by_path;
  std::map<std::string, std::vector<Range>> taken;
  for (const Finding& finding : report.findings) {
    const Fix& fix = finding.fix;
    if (fix.applicability < least || fix.edits.empty()) continue;
    const Source* source = fix.edits.front().location.source;
    const FileInfo& file = report.files.at(source);
    const Range extent = extent_of(fix);
    const auto touches = [&](Range other) { return extent.begin <= other.end && other.begin <= extent.end; };
    if (!file.is_reported || std::ranges::any_of(taken[file.shown], touches)) continue;
    taken[file.shown].push_back(extent);
    FileChange& change = by_path[file.shown];
    change.source = source;
    change.edits.insert(change.edits.end(), fix.edits.begin(), fix.edits.end());
    ++change.fixes;
  }
  std::vector<FileChange> changes;
  for (auto& [path, change] : by_path) {
    std::ranges::stable_sort(change.edits, {}, [](const Edit& edit) { return edit.location.range; });
    changes.push_back(std::move(change));
  }
  return changes;
}

void write_change(const FileChange& change, const FileInfo& file) {
  const Source& before = *change.source;
  const Source after(before.path(), edited_text(before, {0, static_cast<uint32_t>(before.text().size())}, change.edits));
  if (!python::lower(before).diagnostics.empty()) throw FileError("it has a syntax error");
  if (!python::lower(after).diagnostics.empty()) throw FileError("the fix would not parse; please report this");
  replace_file(file.absolute, encode(before.text(), file.encoding), encode(after.text(), file.encoding));
}

}  // namespace torchleak
