#include "app/fix/patch.h"

#include <fmt/core.h>

#include <algorithm>

namespace torchleak {
namespace {

constexpr size_t kPatchContextLines = 3;

using Lines = std::vector<std::string>;

// As patch tools see them: each ends with "\n", except perhaps the last.
Lines lines_of(std::string_view text) {
  Lines lines;
  while (!text.empty()) {
    const size_t length = std::min(text.find('\n'), text.size() - 1) + 1;
    text.remove_prefix(lines.emplace_back(text.substr(0, length)).size());
  }
  return lines;
}

// Old lines from `first` up to `end` become `added`.
struct Replacement {
  size_t first = 0;
  size_t end = 0;
  Lines added;
};

std::vector<Replacement> replacements_of(const Source& source, const Lines& old,
                                         std::span<const Edit> edits) {
  std::vector<uint32_t> starts{0};
  for (const std::string& line : old) starts.push_back(starts.back() + static_cast<uint32_t>(line.size()));
  const auto line_at = [&](uint32_t offset) {
    return std::min(static_cast<size_t>(std::ranges::upper_bound(starts, offset) - starts.begin()),
                    old.size()) -
           1;
  };
  std::vector<Replacement> replacements;
  while (!edits.empty()) {
    Replacement next{.first = line_at(edits.front().location.range.begin)};
    size_t count = 0;
    for (; count == 0 || (count < edits.size() && line_at(edits[count].location.range.begin) < next.end);
         ++count) {
      next.end = line_at(edits[count].location.range.end) + 1;
    }
    next.added = lines_of(edited_text(source, {starts[next.first], starts[next.end]}, edits.first(count)));
    for (; next.first < next.end && !next.added.empty() && old[next.first] == next.added.front();
         ++next.first)
      next.added.erase(next.added.begin());
    for (; next.first < next.end && !next.added.empty() && old[next.end - 1] == next.added.back(); --next.end)
      next.added.pop_back();
    replacements.push_back(std::move(next));
    edits = edits.subspan(count);
  }
  return replacements;
}

std::string marked(char mark, std::span<const std::string> lines) {
  std::string text;
  for (const std::string& line : lines)
    text += mark + line + (line.ends_with('\n') ? "" : "\n\\ No newline at end of file\n");
  return text;
}

}  // namespace

std::string edited_text(const Source& source, Range range, std::span<const Edit> edits) {
  std::string text;
  for (const Edit& edit : edits) {
    text.append(source.slice({range.begin, edit.location.range.begin})).append(edit.text);
    range.begin = edit.location.range.end;
  }
  return text.append(source.slice(range));
}

std::string unified_hunks(const Source& source, std::span<const Edit> edits) {
  const Lines old = lines_of(source.text());
  const auto old_lines = [&](size_t first, size_t end) { return std::span(old).subspan(first, end - first); };
  const std::vector<Replacement> replacements = replacements_of(source, old, edits);
  std::string patch;
  size_t added = 0;
  size_t removed = 0;
  for (auto next = replacements.begin(); next != replacements.end();) {
    const size_t first = next->first - std::min(next->first, kPatchContextLines);
    const size_t new_first = first + added - removed;
    std::string body;
    size_t at = first;
    for (; next != replacements.end() && next->first <= at + (2 * kPatchContextLines); ++next) {
      body += marked(' ', old_lines(at, next->first)) + marked('-', old_lines(next->first, next->end)) +
              marked('+', next->added);
      added += next->added.size();
      removed += next->end - next->first;
      at = next->end;
    }
    const size_t end = std::min(old.size(), at + kPatchContextLines);
    patch += fmt::format("@@ -{},{} +{},{} @@\n", first + 1, end - first, new_first + 1,
                         end + added - removed - new_first);
    patch += body + marked(' ', old_lines(at, end));
  }
  return patch;
}

}  // namespace torchleak
