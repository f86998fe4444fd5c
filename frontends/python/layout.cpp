#include "frontends/python/layout.h"

#include <algorithm>

namespace torchleak::python {

bool LogicalLines::seek() {
  for (;; scanner_.take()) {
    const TokenKind kind = scanner_.next_kind();
    if (kind != TokenKind::Blank && kind != TokenKind::LineEnd && kind != TokenKind::Comment)
      return kind != TokenKind::End;
  }
}

Range LogicalLines::take_statement() {
  Range range{offset(), offset()};
  const size_t earlier_breaks = inner_breaks_.size();
  int depth = 0;
  for (Token token; (token = scanner_.take()).kind != TokenKind::End;) {
    if (token.kind == TokenKind::Blank || token.kind == TokenKind::Comment) continue;
    const char letter = text_[token.range.begin];
    if (token.kind == TokenKind::LineEnd) {
      // A bracket that was never closed must not swallow the rest of the file.
      if (depth == 0 || starts_python_statement(scanner_.rest())) break;
      inner_breaks_.push_back(token.range.begin);
    } else if (letter == '\\') {
      scanner_.skip_to(token.range.begin);
      scanner_.skip_escape();
    } else {
      if (token.kind == TokenKind::Sign) depth = std::max(0, depth + bracket_step(letter));
      range.end = token.range.end;
    }
  }
  if (depth > 0) inner_breaks_.resize(earlier_breaks);
  return range;
}

Layout layout_of(std::string_view text) {
  LogicalLines lines(text);
  Layout layout;
  bool follows_decorator = false;
  while (lines.seek()) {
    const Range statement = lines.take_statement();
    if (follows_decorator) {
      layout.statements.back().end = statement.end;
    } else {
      layout.statements.push_back(statement);
    }
    follows_decorator = text[statement.begin] == '@';
  }
  layout.comments = lines.comments();
  return layout;
}

}  // namespace torchleak::python
