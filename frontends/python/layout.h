// Where a Python file's logical lines and comments are, without parsing it.
#pragma once

#include "core/layout.h"
#include "core/scanner.h"

namespace torchleak::python {

class LogicalLines {
 public:
  explicit LogicalLines(std::string_view text) : text_(text), scanner_(text, Dialect::Python) {}

  // Moves to the start of the next logical line. False at the end of the text.
  bool seek();
  uint32_t offset() const { return scanner_.offset(); }
  void skip_to(uint32_t offset) { scanner_.skip_to(offset); }
  // From here to its last token.
  Range take_statement();

  const std::vector<Range>& comments() const { return scanner_.comments(); }
  // The line ends inside brackets, which mean nothing.
  const std::vector<uint32_t>& inner_breaks() const { return inner_breaks_; }

 private:
  std::string_view text_;
  Scanner scanner_;
  std::vector<uint32_t> inner_breaks_;
};

// Decorators count as part of their definition's header.
Layout layout_of(std::string_view text);

}  // namespace torchleak::python
