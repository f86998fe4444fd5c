#include "app/output/advice_output.h"

#include <algorithm>

#include "app/fix/patch.h"
#include "app/output/places.h"

namespace torchleak {
namespace {

// Generated code can put a megabyte on one line.
constexpr size_t kMaxLineBytes = 200;

std::vector<std::string> lines_of(const std::string& text, size_t indent) {
  const Source source("", text);
  std::vector<std::string> lines;
  for (uint32_t number = 1; number <= source.position(static_cast<uint32_t>(text.size())).line; ++number) {
    std::string_view line = source.slice(source.line(number));
    line.remove_prefix(std::min({indent, line.find_first_not_of(" \t"), line.size()}));
    lines.push_back(cut_short(line, kMaxLineBytes));
  }
  return lines;
}

Json span_json(const Location& location) {
  const Position start = location.source->position(location.range.begin);
  const Position end = location.source->position(location.range.end);
  return {{"path", shown_source(location.source->path())},
          {"line", start.line},
          {"column", start.column},
          {"end_line", end.line},
          {"end_column", end.column}};
}

Json statement_json(const Location& statement) {
  Json json = span_json(statement);
  json["code"] = code_of(statement);
  return json;
}

}  // namespace

std::vector<const runner::Advice*> advice_in(const runner::Process& process) {
  std::vector<const runner::Advice*> all;
  for (const runner::GrowingHolder& holder : process.causes.holders) {
    if (holder.advice && std::ranges::count(all, holder.advice.get()) == 0)
      all.push_back(holder.advice.get());
  }
  return all;
}

std::vector<EditedLines> lines_edited_by(const runner::Advice& advice) {
  std::vector<EditedLines> groups;
  for (std::span<const Edit> rest = advice.edits; !rest.empty();) {
    const Source& source = *rest.front().location.source;
    const uint32_t first = source.position(rest.front().location.range.begin).line;
    uint32_t last = first;
    size_t count = 0;
    for (; count < rest.size() && source.position(rest[count].location.range.begin).line <= last + 1; ++count)
      last = source.position(rest[count].location.range.end).line;
    const Range lines{source.line(first).begin,
                      std::max(source.line(last).end, rest[count - 1].location.range.end)};
    const size_t indent = source.indentation(lines.begin).size();
    EditedLines group{shown_line({source.path(), first}),
                      {},
                      lines_of(std::string(source.slice(lines)), indent),
                      lines_of(edited_text(source, lines, rest.first(count)), indent)};
    const auto [before, after] = std::ranges::mismatch(group.before, group.after);
    group.kept.assign(group.before.begin(), before);
    group.before.erase(group.before.begin(), before);
    group.after.erase(group.after.begin(), after);
    groups.push_back(std::move(group));
    rest = rest.subspan(count);
  }
  return groups;
}

Json advice_json(const runner::Advice* advice) {
  if (advice == nullptr) return {};
  Json json{{"shape", name_of(advice->shape)},
            {"certain", advice->is_certain},
            {"statements", Json::array()},
            {"call", advice->call ? statement_json(*advice->call) : Json()},
            {"text", advice->text},
            {"edits", Json::array()}};
  for (const Location& statement : advice->statements)
    json["statements"].push_back(statement_json(statement));
  for (const auto& [location, text] : advice->edits)
    json["edits"].emplace_back(span_json(location))["text"] = text;
  return json;
}

}  // namespace torchleak
