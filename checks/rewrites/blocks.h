// Statements that follow each other in a Python block, and the edits that nest them under a new header.
#pragma once

#include "analysis/code.h"

namespace torchleak {

using Statements = std::vector<const ir::Statement*>;

Edit insertion_at(const Code& code, uint32_t offset, std::string text);
// The first offset from there on that holds no space or tab.
uint32_t after_blanks(const Source& source, uint32_t offset);
// The outermost statement that holds `place` but not `other`, or null.
const ir::Statement* statement_apart_from(const Code& code, Range place, Range other);
// The statement and those after it in its block. Empty unless each has its lines to itself.
Statements rest_of_block(const Code& code, const ir::Statement& first);
// From the beginning of the first to the end of the last.
Range range_of(std::span<const ir::Statement* const> statements);
// Puts `header` before whole statements and indents them. No edits where that would change a string.
std::vector<Edit> nest(const Code& code, Range statements, std::string_view header);
// Puts whole statements in a `try`. A tab in `cleanup`, the body of the `finally`, begins a deeper line.
std::vector<Edit> nest_with_cleanup(const Code& code, Range statements, std::string_view cleanup);

}  // namespace torchleak
