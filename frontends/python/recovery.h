// Confines a syntax error to the definition that holds it.
#pragma once

#include "core/finding.h"
#include "frontends/python/syntax.h"

namespace torchleak::python {

// tree-sitter's own recovery can swallow the rest of a file after an unclosed bracket or string.
// This blanks each broken definition or top-level statement, parses again, and adds a diagnostic.
SyntaxTree parse_with_recovery(const Source& source, std::vector<Diagnostic>& diagnostics, LastParse* last);

}  // namespace torchleak::python
