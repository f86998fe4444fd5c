#include "app/fix/fixer.h"

#include <algorithm>
#include <deque>

#include "app/fix/patch.h"
#include "app/project/stored_file.h"
#include "frontends/python/frontend.h"

namespace torchleak {
namespace {

Range extent_of(const Fix& fix) {
  return {fix.edits.front().location.range.begin, fix.edits.back().location.range.end};
}

Source edited_source(const Source& before, std::span<const Edit> edits) {
  if (before.cells().empty()) return {before.path(), edited_text(before, edits)};
  std::deque<std::string> texts;
  std::vector<CellText> cells;
  for (const auto& [number, range] : before.cells()) {
    const auto is_inside = [&, end = range.end](const Edit& edit) { return edit.location.range.end <= end; };
    const auto count = static_cast<size_t>(std::ranges::find_if_not(edits, is_inside) - edits.begin());
    cells.push_back({number, texts.emplace_back(edited_text(before, range, edits.first(count)))});
    edits = edits.subspan(count);
  }
  return {before.path(), cells};
}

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

std::string fixed_text(const FileChange& change) {
  const Source& before = *change.source;
  const Source after = edited_source(before, change.edits);
  if (is_native_path(before.path())) return after.text();
  if (!python::lower(before).diagnostics.empty()) throw FileError("it has a syntax error");
  if (!python::lower(after).diagnostics.empty())
    throw FileError("the fix would not parse; please report this");
  return after.text();
}

void write_change(const FileChange& change, const FileInfo& file) {
  fixed_text(change);
  const StoredFile stored(*change.source, file.absolute);
  replace_file(file.absolute, encode(stored.source().text(), file.encoding),
               encode(edited_text(stored.source(), stored.edits_for(change.edits)), file.encoding));
}

std::string patch_of(const FileChange& change, const FileInfo& file, bool is_for_people) {
  fixed_text(change);
  const std::string header = "--- a/" + file.shown + "\n+++ b/" + file.shown + "\n";
  const StoredFile stored(*change.source, file.absolute);
  std::string hunks = unified_hunks(stored.source(), stored.edits_for(change.edits));
  if (is_for_people) return header + hunks;
  // Patch tools compare bytes.
  if (file.encoding.has_byte_order_mark && hunks.starts_with("@@ -1,")) {
    const std::string mark = encode("", file.encoding);
    const size_t first = hunks.find('\n') + 1;
    if (hunks[first] == '-') hunks.insert(hunks.find("\n+") + 2, mark);
    hunks.insert(first + 1, mark);
  }
  return header + encode(hunks, {.name = file.encoding.name});
}

}  // namespace torchleak
