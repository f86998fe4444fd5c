#include "checks/rewrites/blocks.h"

#include <algorithm>

namespace torchleak {
namespace {

constexpr std::string_view kUsualIndent = "    ";

uint32_t line_of(const Source& source, uint32_t offset) { return source.position(offset).line; }

bool is_blank_or_comment(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t\f");
  return first == std::string_view::npos || text[first] == '#';
}

bool has_own_lines(const Source& source, Range statement) {
  const uint32_t first = line_of(source, statement.begin);
  const Range last = source.line(line_of(source, statement.end - 1));
  return source.line(first).begin + source.indentation(statement.begin).size() == statement.begin &&
         (first == 1 || !source.slice(source.line(first - 1)).ends_with('\\')) &&
         is_blank_or_comment(source.slice({std::min(statement.end, last.end), last.end}));
}

// The step by which the code around the place is indented.
std::string_view indent_at(const Source& source, uint32_t offset) {
  const std::string_view own = source.indentation(offset);
  for (uint32_t line = line_of(source, offset); line > 1 && !own.empty();) {
    const Range above = source.line(--line);
    const size_t outer = source.indentation(above.begin).size();
    if (outer < own.size() && !is_blank_or_comment(source.slice(above))) return own.substr(outer);
  }
  return kUsualIndent;
}

}  // namespace

Edit insertion_at(const Code& code, uint32_t offset, std::string text) {
  return {{&code.unit->source, {offset, offset}}, std::move(text)};
}

uint32_t after_blanks(const Source& source, uint32_t offset) {
  return static_cast<uint32_t>(
      std::min(source.text().find_first_not_of(" \t", offset), source.text().size()));
}

const ir::Statement* statement_apart_from(const Code& code, Range place, Range other) {
  const std::vector<ir::Statement>& all = code.function->statements;
  const auto found = std::ranges::find_if(
      all, [&](const ir::Statement& it) { return it.range.contains(place) && !it.range.contains(other); });
  return found != all.end() ? &*found : nullptr;
}

Statements rest_of_block(const Code& code, const ir::Statement& first) {
  const Source& source = code.unit->source;
  if (!has_own_lines(source, first.range)) return {};
  Statements block{&first};
  for (const ir::Statement& next : code.function->statements) {
    if (next.range.begin < block.back()->range.end) continue;
    // An `else` or an `except` ends the block, although what follows is indented alike.
    for (uint32_t line = line_of(source, block.back()->range.end - 1) + 1;
         line < line_of(source, next.range.begin); ++line) {
      if (!is_blank_or_comment(source.slice(source.line(line)))) return block;
    }
    if (source.indentation(next.range.begin) != source.indentation(first.range.begin)) break;
    if (!has_own_lines(source, next.range)) return {};
    block.push_back(&next);
  }
  return block;
}

Range range_of(std::span<const ir::Statement* const> statements) {
  return {statements.front()->range.begin, statements.back()->range.end};
}

std::vector<Edit> nest(const Code& code, Range statements, std::string_view header) {
  const Source& source = code.unit->source;
  const std::string_view text = source.slice(statements);
  for (const std::string_view spans_lines : {R"(""")", "'''", "\\\n", "\\\r"}) {
    if (text.find(spans_lines) != std::string_view::npos) return {};
  }
  if (source.cell_at(statements.begin) != source.cell_at(statements.end - 1)) return {};
  const std::string_view outer = source.indentation(statements.begin);
  const std::string_view step = indent_at(source, statements.begin);
  std::vector<Edit> edits{insertion_at(
      code, statements.begin, std::string(header).append(source.line_end()).append(outer).append(step))};
  for (uint32_t line = line_of(source, statements.begin) + 1; line <= line_of(source, statements.end - 1);
       ++line) {
    const Range whole = source.line(line);
    if (source.slice(whole).starts_with(outer) && after_blanks(source, whole.begin) < whole.end)
      edits.push_back(
          insertion_at(code, whole.begin + static_cast<uint32_t>(outer.size()), std::string(step)));
  }
  return edits;
}

std::vector<Edit> nest_with_cleanup(const Code& code, Range statements, std::string_view cleanup) {
  const Source& source = code.unit->source;
  std::vector<Edit> edits = nest(code, statements, "try:");
  if (edits.empty()) return {};
  const std::string_view step = indent_at(source, statements.begin);
  std::string new_line = std::string(source.line_end()).append(source.indentation(statements.begin));
  std::string text = new_line + "finally:";
  text += new_line.append(step);
  for (const char letter : cleanup) text += letter == '\t' ? new_line.append(step) : std::string(1, letter);
  edits.push_back(insertion_at(code, source.line(line_of(source, statements.end - 1)).end, std::move(text)));
  return edits;
}

}  // namespace torchleak
