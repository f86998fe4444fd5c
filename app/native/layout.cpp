#include "app/native/layout.h"

#include <string>
#include <utility>

#include "core/scanner.h"

namespace torchleak {
namespace {

class StatementSplitter {
 public:
  explicit StatementSplitter(std::string_view text) : text_(text) {}

  Layout split() {
    Scanner scanner(text_, Dialect::Cpp);
    for (Token token; (token = scanner.take()).kind != TokenKind::End;) {
      if (token.kind == TokenKind::LineEnd) {
        if (ends_directive()) is_open_ = false;
      } else if (token.kind != TokenKind::Blank && token.kind != TokenKind::Comment) {
        add(token.range, text_[token.range.begin]);
      }
    }
    layout_.comments = scanner.comments();
    return std::move(layout_);
  }

 private:
  bool ends_directive() const {
    return is_open_ && text_[layout_.statements.back().begin] == '#' && last_ != '\\';
  }

  void add(Range token, char letter) {
    if (!std::exchange(is_open_, true)) layout_.statements.push_back(token);
    layout_.statements.back().end = token.end;
    const bool is_in_block = brackets_.empty() || brackets_.back() == '{';
    // Inside parentheses only a lambda has a block; other braces hold values.
    const bool opens_block = letter == '{' && (is_in_block || last_ == ')' || last_ == ']');
    if (letter == '(' || letter == '{') brackets_.push_back(opens_block ? '{' : '(');
    if ((letter == ')' || letter == '}') && !brackets_.empty()) brackets_.pop_back();
    if (opens_block || (is_in_block && (letter == ';' || letter == '}'))) is_open_ = false;
    last_ = letter;
  }

  std::string_view text_;
  Layout layout_;
  std::string brackets_;
  char last_ = 0;
  bool is_open_ = false;
};

}  // namespace

Layout native_layout(std::string_view text) { return StatementSplitter(text).split(); }

}  // namespace torchleak
