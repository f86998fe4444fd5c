#include "frontends/python/simplify.h"

#include <algorithm>
#include <optional>

#include "frontends/python/layout.h"
#include "frontends/python/magics.h"

namespace torchleak::python {
namespace {

void blank(std::string& text, Range range) {
  std::fill(text.begin() + range.begin, text.begin() + range.end, ' ');
}

size_t indentation_before(std::string_view text, size_t offset) {
  size_t width = 0;
  for (; offset > 0 && (text[offset - 1] == ' ' || text[offset - 1] == '\t'); --offset)
    width += text[offset - 1] == '\t' ? 8 : 1;
  return width;
}

// The `[T = int]` of a definition, whose defaults the grammar does not know. They hold no memory.
Range type_parameters_in(std::string_view text, Range statement) {
  std::string_view rest = text.substr(statement.begin, statement.size());
  const auto take_word = [&rest] {
    const std::string_view word = leading_word(rest);
    rest.remove_prefix(std::min(rest.find_first_not_of(" \t", word.size()), rest.size()));
    return word;
  };
  std::string_view keyword = take_word();
  if (keyword == "async") keyword = take_word();
  if ((keyword != "def" && keyword != "class" && keyword != "type") || take_word().empty() ||
      !rest.starts_with('['))
    return {};
  const uint32_t begin = statement.end - static_cast<uint32_t>(rest.size());
  int depth = 0;
  for (uint32_t at = begin; at < statement.end; ++at) {
    if (text[at] == '[') ++depth;
    if (text[at] == ']' && --depth == 0) return {begin, at + 1};
  }
  return {};
}

// The grammar takes `type(self).count = 1` for the definition of an alias.
bool starts_with_the_name_type(std::string_view statement) {
  constexpr std::string_view kWord = "type";
  const size_t next = statement.find_first_not_of(" \t", kWord.size());
  return leading_word(statement) == kWord && next != std::string_view::npos && statement[next] == '(';
}

// The grammar knows `except* E` as another clause, and `except A, B` as Python 2's form of `as`.
void simplify_except(std::string& text, Range statement) {
  Scanner scanner(std::string_view(text).substr(0, statement.end), Dialect::Python);
  scanner.skip_to(statement.begin);
  if (leading_word(scanner.rest()) != "except") return;
  int depth = 0;
  std::optional<uint32_t> comma;
  for (Token token = scanner.take(); token.kind != TokenKind::End; token = scanner.take()) {
    const char sign = token.kind == TokenKind::Sign ? text[token.range.begin] : '\0';
    depth += bracket_step(sign);
    if (depth > 0) continue;
    if (sign == '*') blank(text, token.range);
    if (sign == ',' && !comma) comma = token.range.begin;
    if (sign == ':') {
      blank(text, {comma.value_or(token.range.begin), token.range.begin});
      return;
    }
  }
}

// The grammar does not know t-strings, which parse as f-strings do. Such a letter inside another string may
// change too, but a string's value is read from the source.
void make_format_strings(std::string& text) {
  for (size_t quote = 1; quote < text.size(); ++quote) {
    if (token_kind_of(text[quote]) != TokenKind::String) continue;
    size_t begin = quote;
    while (begin > 0 && quote - begin < 3 && is_word_letter(text[begin - 1])) --begin;
    const std::string_view prefix = std::string_view(text).substr(begin, quote - begin);
    const size_t letter = prefix.find_first_of("tT");
    if (letter != std::string_view::npos && prefix.size() <= 2 &&
        prefix.find_first_not_of("tTrR") == std::string_view::npos)
      text[begin + letter] = 'f';
  }
}

}  // namespace

std::string simplified(const Source& source, std::vector<Diagnostic>& diagnostics) {
  std::string text = without_magics(source);
  // The grammar knows only "\n".
  for (size_t at = text.find('\r'); at != std::string::npos; at = text.find('\r', at + 1)) {
    if (text[at + 1] != '\n') text[at] = '\n';
  }
  LogicalLines lines(text);
  bool was_too_deep = false;
  while (lines.seek()) {
    const Range statement = lines.take_statement();
    const bool is_too_deep = indentation_before(text, statement.begin) > kMaxIndentation;
    blank(text, is_too_deep ? statement : type_parameters_in(text, statement));
    if (starts_with_the_name_type(std::string_view(text).substr(statement.begin, statement.size())))
      text[statement.begin] = 'T';
    simplify_except(text, statement);
    if (is_too_deep && !was_too_deep) {
      diagnostics.push_back({statement.begin, "code indented more than " + std::to_string(kMaxIndentation) +
                                                  " columns was not checked"});
    }
    was_too_deep = is_too_deep;
  }
  // A run of comments takes it quadratic time, and it takes a dedent inside brackets for the end of a block.
  for (const Range comment : lines.comments()) blank(text, comment);
  for (const uint32_t offset : lines.inner_breaks()) text[offset] = ' ';
  make_format_strings(text);
  return text;
}

}  // namespace torchleak::python
