#include "app/native/layout.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "app/native/scan.h"

namespace torchleak {
namespace {

class StatementSplitter {
 public:
  explicit StatementSplitter(std::string_view text) : text_(text) {}

  Layout split() {
    for (size_t at = 0; at < text_.size();) {
      const size_t end = std::max(skip_inert(text_, at), at + 1);
      const Range token{static_cast<uint32_t>(at), static_cast<uint32_t>(end)};
      const char letter = text_[at];
      if (letter == '/' && token.size() > 1) {
        layout_.comments.push_back(token);
      } else if (std::isspace(static_cast<unsigned char>(letter)) == 0) {
        add(token, letter);
      } else if ((letter == '\n' || letter == '\r') && ends_directive()) {
        is_open_ = false;
      }
      at = end;
    }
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
