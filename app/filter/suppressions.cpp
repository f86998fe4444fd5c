#include "app/filter/suppressions.h"

#include <fmt/core.h>

#include <algorithm>

#include "app/native/layout.h"
#include "app/options.h"
#include "frontends/python/layout.h"
#include "frontends/python/magics.h"

namespace torchleak {
namespace {

constexpr std::string_view kPrefix = "torchleak:";
constexpr std::string_view kBlanks = " \t";
constexpr size_t kNowhere = std::string_view::npos;

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

Range line_at(const Source& source, uint32_t offset) { return source.line(source.position(offset).line); }

// The statements on the comment's line, or else on the next line that has code.
Range statements_for(const Source& source, const Layout& layout, Range comment) {
  Range line = line_at(source, comment.begin);
  const auto first = std::ranges::upper_bound(layout.statements, line.begin, {}, &Range::end);
  if (first == layout.statements.end()) return {};
  if (first->begin > line.end) line = line_at(source, first->begin);
  const auto end = std::ranges::upper_bound(layout.statements, line.end, {}, &Range::begin);
  return {first->begin, (end - 1)->end};
}

// It may follow another comment, as in `# noqa: B006  # torchleak: ...`.
bool opens_a_comment(std::string_view before) {
  const size_t last = before.find_last_not_of(kBlanks);
  return last != kNowhere && std::string_view("#/*").find(before[last]) != kNowhere;
}

Layout layout_of(const Source& source) {
  return is_native_path(source.path()) ? native_layout(source.text())
                                       : python::layout_of(python::without_magics(source));
}

}  // namespace

bool may_have_suppressions(const Source& source) { return source.text().find(kPrefix) != kNowhere; }

Suppressions::Suppressions(const Source& source) : source_(source) {
  if (!may_have_suppressions(source)) return;
  const Layout layout = layout_of(source);
  for (const Range comment : layout.comments) {
    const std::string_view text = source.slice(comment);
    for (size_t at = text.find(kPrefix); at != kNowhere;) {
      const size_t next = text.find(kPrefix, at + 1);
      const Range directive{comment.begin + static_cast<uint32_t>(at),
                            comment.begin + static_cast<uint32_t>(std::min(next, text.size()))};
      // `torchleak::name` is C++ that was commented out.
      if (opens_a_comment(text.substr(0, at)) && !text.substr(at + kPrefix.size()).starts_with(':'))
        read(directive, statements_for(source, layout, comment));
      at = next;
    }
  }
}

void Suppressions::read(Range directive, Range statements) {
  const std::string_view text = source_.slice(directive).substr(kPrefix.size());
  const size_t open = text.find('[');
  const size_t close = text.find(']', open);
  const std::string_view verb = trimmed(text.substr(0, open));
  if ((verb != "ignore" && verb != "ignore-file") || close == kNowhere ||
      trimmed(text.substr(open + 1, close - open - 1)).empty()) {
    malformed_.push_back(
        {directive, "malformed suppression; write `torchleak: ignore[rule]` or `ignore-file[rule]`"});
    return;
  }
  const Range covered = verb == "ignore" ? statements : Range{0, UINT32_MAX};
  for (size_t begin = open + 1; begin < close;) {
    const size_t end = std::min(text.find(',', begin), close);
    const std::string pattern(trimmed(text.substr(begin, end - begin)));
    begin = end + 1;
    try {
      if (!pattern.empty()) entries_.push_back({directive, covered, pattern, rules_matching(pattern)});
    } catch (const UsageError& error) {
      malformed_.push_back({directive, fmt::format("malformed suppression: {}", error.what())});
    }
  }
}

bool Suppressions::suppress(const Finding& finding) {
  const uint32_t offset = finding.location.range.begin;
  bool is_covered = false;
  for (Entry& entry : entries_) {
    if (entry.covered.contains({offset, offset + 1}) && entry.rules.contains(finding.rule))
      is_covered = entry.is_used = true;
  }
  return is_covered;
}

std::vector<Suppressions::Problem> Suppressions::unused(const RuleSet& active) const {
  std::vector<Problem> problems;
  for (const Entry& entry : entries_) {
    if (!entry.is_used && std::ranges::includes(active, entry.rules))
      problems.push_back(
          {entry.comment, fmt::format("unused suppression: it covers no `{}`", entry.pattern)});
  }
  return problems;
}

Edit suppressing_edit(const Finding& finding) {
  const Source& source = *finding.location.source;
  const std::vector<Range> statements = layout_of(source).statements;
  uint32_t begin = line_at(source, finding.location.range.begin).begin;
  // Until the line is one on which no earlier statement ends.
  for (auto statement = std::ranges::upper_bound(statements, begin, {}, &Range::end);
       statement != statements.end() && statement->begin < begin;
       statement = std::ranges::upper_bound(statements, begin, {}, &Range::end)) {
    begin = line_at(source, statement->begin).begin;
  }
  return {{&source, {begin, begin}},
          fmt::format("{}{} {} ignore[{}]{}", source.indentation(begin),
                      is_native_path(source.path()) ? "//" : "#", kPrefix, finding.rule, source.line_end())};
}

}  // namespace torchleak
