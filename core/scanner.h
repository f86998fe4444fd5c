// Splits Python or C++ text into tokens. It knows words, strings and comments, and no grammar.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include "core/source.h"

namespace torchleak {

enum class Dialect : uint8_t { Python, Cpp };

enum class Quoting : uint8_t {
  // With triple quotes and the fields of f-strings, or with raw strings and the separator in `1'000`.
  Full,
  // Every quote opens a string, which ends at the next such quote that is not escaped.
  // Stored fingerprints depend on it, so it must never change.
  Plain,
};

// A number is a word, and so is the prefix of a string. A sign and a line end are one byte each.
enum class TokenKind : uint8_t { Sign, Word, Blank, LineEnd, String, Comment, End };

// What each byte starts, but for the tokens that depend on the dialect.
inline constexpr auto kTokenKindOfByte = [] {
  std::array<TokenKind, 256> kinds{};
  for (size_t byte = 0; byte < kinds.size(); ++byte) {
    if ((byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || (byte >= '0' && byte <= '9') ||
        byte == '_' || byte >= 0x80)
      kinds[byte] = TokenKind::Word;
  }
  kinds[' '] = kinds['\t'] = kinds['\f'] = kinds['\v'] = TokenKind::Blank;
  kinds['\n'] = kinds['\r'] = TokenKind::LineEnd;
  kinds['"'] = kinds['\''] = TokenKind::String;
  return kinds;
}();

inline TokenKind token_kind_of(char byte) { return kTokenKindOfByte[static_cast<unsigned char>(byte)]; }
inline bool is_word_letter(char letter) { return token_kind_of(letter) == TokenKind::Word; }

// Empty if the text starts with something else.
inline std::string_view leading_word(std::string_view text) {
  return {text.begin(), std::ranges::find_if_not(text, [](char letter) { return is_word_letter(letter); })};
}

// As a whole word. Strings and comments count.
bool contains_word(std::string_view text, std::string_view word);
// The line starts with a Python keyword that cannot stand inside brackets.
bool starts_python_statement(std::string_view line);

// 1 for a bracket that opens, -1 for one that closes, else 0.
inline int bracket_step(char sign) {
  if (sign == '(' || sign == '[' || sign == '{') return 1;
  return sign == ')' || sign == ']' || sign == '}' ? -1 : 0;
}

struct Token {
  TokenKind kind = TokenKind::End;
  Range range;
};

// Any text gives tokens, which cover it without gaps.
class Scanner {
 public:
  Scanner(std::string_view text, Dialect dialect, Quoting quoting = Quoting::Full)
      : text_(text), dialect_(dialect), quoting_(quoting) {}

  TokenKind next_kind() const {
    if (at_ >= text_.size()) return TokenKind::End;
    const char letter = text_[at_];
    if (dialect_ == Dialect::Python) return letter == '#' ? TokenKind::Comment : token_kind_of(letter);
    if (letter == '/' && (peek(1) == '/' || peek(1) == '*')) return TokenKind::Comment;
    return letter == '\'' && separates_digits() ? TokenKind::Sign : token_kind_of(letter);
  }

  // Inline, since a check runs it on every token of every file.
  Token take() {
    const TokenKind kind = next_kind();
    const uint32_t begin = offset();
    if (kind == TokenKind::Word || kind == TokenKind::Blank) {
      at_ = end_of_run(text_, at_ + 1, [kind](char letter) { return token_kind_of(letter) == kind; });
    } else if (kind == TokenKind::String) {
      skip_string();
    } else if (kind == TokenKind::Comment) {
      skip_comment();
    } else if (kind != TokenKind::End) {
      ++at_;
    }
    return {kind, {begin, offset()}};
  }

  uint32_t offset() const { return static_cast<uint32_t>(at_); }
  void skip_to(uint32_t offset) { at_ = offset; }
  // A backslash and the letter or line end after it.
  void skip_escape();
  std::string_view text_of(Token token) const { return text_.substr(token.range.begin, token.range.size()); }
  std::string_view rest() const { return text_.substr(at_); }
  // Those passed so far, also the ones inside f-strings, which are no tokens.
  const std::vector<Range>& comments() const { return comments_; }

 private:
  char peek(size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }

  template <typename Test>
  static size_t end_of_run(std::string_view text, size_t at, Test belongs) {
    while (at < text.size() && belongs(text[at])) ++at;
    return at;
  }

  bool separates_digits() const;
  void skip_past(std::string_view end, size_t from);
  void skip_comment();
  void skip_string();
  void skip_quoted(bool ends_with_line);
  void skip_cpp_string();
  void skip_python_string();
  void skip_field(std::string_view quote);

  std::string_view text_;
  Dialect dialect_;
  Quoting quoting_;
  size_t at_ = 0;
  // The fields of f-strings that are open.
  int nesting_ = 0;
  std::vector<Range> comments_;
};

}  // namespace torchleak
