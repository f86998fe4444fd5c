// Splits Python text into logical lines and comments. It knows strings and brackets, and no grammar.
#pragma once

#include "core/layout.h"

namespace torchleak::python {

class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) {}

  // Moves to the start of the next logical line. False at the end of the text.
  bool seek();
  uint32_t offset() const { return static_cast<uint32_t>(at_); }
  void skip_to(uint32_t offset) { at_ = offset; }
  // From here to its last token.
  Range take_statement();

  const std::vector<Range>& comments() const { return comments_; }
  // The line ends inside brackets, which mean nothing.
  const std::vector<uint32_t>& inner_breaks() const { return inner_breaks_; }

 private:
  char peek(size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }
  void skip_comment();
  void skip_escape();
  // A word, a string or one character of punctuation.
  void skip_token(int nesting);
  void skip_string(bool has_fields, int nesting);
  void skip_field(std::string_view quote, int nesting);
  bool statement_follows() const;

  std::string_view text_;
  size_t at_ = 0;
  std::vector<Range> comments_;
  std::vector<uint32_t> inner_breaks_;
};

// Decorators count as part of their definition's header.
Layout layout_of(std::string_view text);

bool is_word_letter(char letter);
std::string_view first_word(std::string_view text);

}  // namespace torchleak::python
