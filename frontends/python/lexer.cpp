#include "frontends/python/lexer.h"

#include <algorithm>
#include <array>

namespace torchleak::python {
namespace {

// CPython refuses f-strings nested deeper.
constexpr int kMaxStringNesting = 150;

bool is_line_end(char letter) { return letter == '\n' || letter == '\r'; }
bool is_blank(char letter) { return letter == ' ' || letter == '\t' || letter == '\f'; }
bool is_quote(char letter) { return letter == '"' || letter == '\''; }

int depth_change(char letter) {
  if (letter == '(' || letter == '[' || letter == '{') return 1;
  return letter == ')' || letter == ']' || letter == '}' ? -1 : 0;
}

bool is_format_prefix(std::string_view word) {
  return word.size() <= 2 && word.find_first_not_of("fFtTrR") == std::string_view::npos &&
         word.find_first_of("fFtT") != std::string_view::npos;
}

}  // namespace

bool is_word_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || letter == '_' || static_cast<unsigned char>(letter) >= 0x80;
}

std::string_view first_word(std::string_view text) {
  return {text.begin(), std::ranges::find_if_not(text, is_word_letter)};
}

bool Lexer::seek() {
  while (at_ < text_.size()) {
    if (peek() == '#') {
      skip_comment();
    } else if (is_blank(peek()) || is_line_end(peek())) {
      ++at_;
    } else {
      return true;
    }
  }
  return false;
}

Range Lexer::take_statement() {
  Range range{offset(), offset()};
  const size_t earlier_breaks = inner_breaks_.size();
  int depth = 0;
  while (at_ < text_.size()) {
    const char letter = peek();
    if (is_blank(letter)) {
      ++at_;
    } else if (is_line_end(letter)) {
      if (depth == 0 || statement_follows()) break;
      inner_breaks_.push_back(static_cast<uint32_t>(at_++));
    } else if (letter == '#') {
      skip_comment();
    } else if (letter == '\\') {
      skip_escape();
    } else {
      depth = std::max(0, depth + depth_change(letter));
      skip_token(0);
      range.end = offset();
    }
  }
  if (depth > 0) inner_breaks_.resize(earlier_breaks);
  return range;
}

// A bracket that was never closed must not swallow the rest of the file.
bool Lexer::statement_follows() const {
  static constexpr std::array<std::string_view, 11> kKeywords{
      "assert", "class", "def", "del", "import", "pass", "raise", "return", "try", "while", "with"};
  size_t ahead = 1;
  while (is_blank(peek(ahead))) ++ahead;
  return std::ranges::binary_search(kKeywords, first_word(text_.substr(at_ + ahead)));
}

void Lexer::skip_comment() {
  const uint32_t begin = offset();
  while (at_ < text_.size() && !is_line_end(peek())) ++at_;
  comments_.push_back({begin, offset()});
}

void Lexer::skip_escape() {
  at_ = std::min(text_.size(), at_ + (peek(1) == '\r' && peek(2) == '\n' ? 3 : 2));
}

void Lexer::skip_token(int nesting) {
  const std::string_view word = first_word(text_.substr(at_));
  at_ += word.size();
  if (is_quote(peek())) {
    skip_string(is_format_prefix(word) && nesting < kMaxStringNesting, nesting);
  } else if (word.empty()) {
    ++at_;
  }
}

void Lexer::skip_string(bool has_fields, int nesting) {
  const std::string_view quote = text_.substr(at_, peek(1) == peek() && peek(2) == peek() ? 3 : 1);
  at_ += quote.size();
  while (at_ < text_.size()) {
    const char letter = peek();
    if (letter == quote.front() && text_.substr(at_).starts_with(quote)) {
      at_ += quote.size();
      return;
    }
    if (is_line_end(letter) && quote.size() == 1) return;
    if (letter == '\\' && !(has_fields && peek(1) == '{')) {
      skip_escape();
    } else if (!has_fields || letter != '{') {
      ++at_;
    } else if (peek(1) == '{') {
      at_ += 2;
    } else {
      skip_field(quote, nesting + 1);
    }
  }
}

// Since Python 3.12 a field may hold the string's own quote, line ends and comments.
void Lexer::skip_field(std::string_view quote, int nesting) {
  ++at_;
  int depth = 0;
  bool is_in_format = false;
  while (at_ < text_.size()) {
    const char letter = peek();
    if (letter == '}' && depth == 0) {
      ++at_;
      return;
    }
    if (is_line_end(letter) && quote.size() == 1 && (is_in_format || statement_follows())) return;
    if (is_in_format) {
      if (text_.substr(at_).starts_with(quote)) return;
      if (letter == '{' && nesting < kMaxStringNesting) {
        skip_field(quote, nesting + 1);
      } else {
        ++at_;
      }
    } else if (letter == '#') {
      skip_comment();
    } else {
      is_in_format = letter == ':' && depth == 0;
      depth = std::max(0, depth + depth_change(letter));
      skip_token(nesting);
    }
  }
}

Layout layout_of(std::string_view text) {
  Lexer lexer(text);
  Layout layout;
  bool follows_decorator = false;
  while (lexer.seek()) {
    const Range statement = lexer.take_statement();
    if (follows_decorator) {
      layout.statements.back().end = statement.end;
    } else {
      layout.statements.push_back(statement);
    }
    follows_decorator = text[statement.begin] == '@';
  }
  layout.comments = lexer.comments();
  return layout;
}

}  // namespace torchleak::python
