#include "core/scanner.h"

#include <cctype>
#include <string>

#include "core/among.h"
#include "core/scoped_value.h"

namespace torchleak {
namespace {

// CPython refuses f-strings nested deeper.
constexpr int kMaxStringNesting = 150;
// With the quote before it and the parenthesis after it.
constexpr size_t kMaxRawDelimiter = 18;

bool ends_with_format_prefix(std::string_view text) {
  size_t length = 0;
  while (length < text.size() && is_word_letter(text[text.size() - length - 1])) ++length;
  const std::string_view word = text.substr(text.size() - length);
  return length <= 2 && word.find_first_not_of("fFtTrR") == std::string_view::npos &&
         word.find_first_of("fFtT") != std::string_view::npos;
}

}  // namespace

bool contains_word(std::string_view text, std::string_view word) {
  for (size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    if ((at == 0 || !is_word_letter(text[at - 1])) && leading_word(text.substr(at)) == word) return true;
  }
  return false;
}

bool starts_python_statement(std::string_view line) {
  while (!line.empty() && token_kind_of(line.front()) == TokenKind::Blank) line.remove_prefix(1);
  return is_among(leading_word(line), {"assert", "class", "def", "del", "import", "pass", "raise", "return",
                                       "try", "while", "with"});
}

void Scanner::skip_escape() {
  at_ = std::min(text_.size(), at_ + (peek(1) == '\r' && peek(2) == '\n' ? 3 : 2));
}

bool Scanner::separates_digits() const {
  return quoting_ == Quoting::Full && at_ > 0 &&
         std::isxdigit(static_cast<unsigned char>(text_[at_ - 1])) != 0 &&
         !text_.substr(0, at_).ends_with("u8");
}

void Scanner::skip_past(std::string_view end, size_t from) {
  const size_t found = text_.find(end, from);
  at_ = found == std::string_view::npos ? text_.size() : found + end.size();
}

void Scanner::skip_comment() {
  const uint32_t begin = offset();
  if (rest().starts_with("/*")) {
    skip_past("*/", at_ + 2);
  } else {
    at_ = end_of_run(text_, at_, [](char letter) { return token_kind_of(letter) != TokenKind::LineEnd; });
  }
  comments_.push_back({begin, offset()});
}

void Scanner::skip_string() {
  if (quoting_ == Quoting::Plain) {
    skip_quoted(false);
  } else if (dialect_ == Dialect::Cpp) {
    skip_cpp_string();
  } else {
    skip_python_string();
  }
}

void Scanner::skip_quoted(bool ends_with_line) {
  const char quote = text_[at_++];
  while (at_ < text_.size() && peek() != quote &&
         !(ends_with_line && token_kind_of(peek()) == TokenKind::LineEnd))
    at_ += peek() == '\\' ? 2 : 1;
  at_ = std::min(at_ + 1, text_.size());
}

void Scanner::skip_cpp_string() {
  const bool may_be_raw = peek() == '"' && at_ > 0 && text_[at_ - 1] == 'R';
  const size_t open = may_be_raw ? text_.substr(at_, kMaxRawDelimiter).find('(') : std::string_view::npos;
  if (open == std::string_view::npos) return skip_quoted(true);
  skip_past(")" + std::string(text_.substr(at_ + 1, open - 1)) + "\"", at_ + open);
}

void Scanner::skip_python_string() {
  const bool has_fields = nesting_ < kMaxStringNesting && ends_with_format_prefix(text_.substr(0, at_));
  const std::string_view quote = text_.substr(at_, peek(1) == peek() && peek(2) == peek() ? 3 : 1);
  at_ += quote.size();
  const auto is_ordinary = [](char letter) {
    const TokenKind kind = token_kind_of(letter);
    return kind != TokenKind::String && kind != TokenKind::LineEnd && letter != '\\' && letter != '{';
  };
  while ((at_ = end_of_run(text_, at_, is_ordinary)) < text_.size()) {
    const char letter = peek();
    if (letter == quote.front() && rest().starts_with(quote)) {
      at_ += quote.size();
      return;
    }
    if (quote.size() == 1 && token_kind_of(letter) == TokenKind::LineEnd) return;
    if (letter == '\\' && !(has_fields && peek(1) == '{')) {
      skip_escape();
    } else if (!has_fields || letter != '{') {
      ++at_;
    } else if (peek(1) == '{') {
      at_ += 2;
    } else {
      skip_field(quote);
    }
  }
}

// Since Python 3.12 a field may hold the string's own quote, line ends and comments.
void Scanner::skip_field(std::string_view quote) {
  const ScopedValue nested(nesting_, nesting_ + 1);
  ++at_;
  int depth = 0;
  bool is_in_format = false;
  while (at_ < text_.size()) {
    const char letter = peek();
    if (letter == '}' && depth == 0) {
      ++at_;
      return;
    }
    if (quote.size() == 1 && token_kind_of(letter) == TokenKind::LineEnd &&
        (is_in_format || starts_python_statement(text_.substr(at_ + 1))))
      return;
    if (!is_in_format) {
      is_in_format = letter == ':' && depth == 0;
      depth = std::max(0, depth + bracket_step(letter));
      take();
    } else if (rest().starts_with(quote)) {
      return;
    } else if (letter == '{' && nesting_ < kMaxStringNesting) {
      skip_field(quote);
    } else {
      ++at_;
    }
  }
}

}  // namespace torchleak
