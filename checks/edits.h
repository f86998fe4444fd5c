// The mechanical changes that fixes are made of. Each returns no edits where it does not apply.
#pragma once

#include "analysis/code.h"
#include "analysis/python/queries/name_uses.h"
#include "analysis/python/queries/stores.h"

namespace torchleak {

// Writes `suffix`, such as ".detach()", after the expression that is stored or appended; in `a += b`, after
// `b`.
std::vector<Edit> call_on_stored(const Store& store, std::string_view suffix);
// The same, after one operand of the site.
std::vector<Edit> call_on_operand(const Site& site, size_t operand, std::string_view suffix);
// The same, after the expression that a `return` gives back.
std::vector<Edit> call_on_returned(const Site& site, std::string_view suffix);
// The same, after the right side of an assignment in native code.
std::vector<Edit> native_call_on_assigned(const Site& site, std::string_view suffix);
// Adds a line before the statement that holds `place`.
std::vector<Edit> line_before(const Code& code, Range place, std::string_view text);
// Adds a line after the statement of the function's own body that holds `place`.
std::vector<Edit> line_after_outer_statement(const Code& code, Range place, std::string_view text);
// Adds a line that uses the variable `name`, which is visible in `scope`, before a native function returns.
std::vector<Edit> native_line_before_return(const Site& exit, Range scope, Symbol name,
                                            std::string_view text);
// The grade of an edit that clears a name.
Applicability applicability_of_clearing(Liveness liveness);
// Adds `name=value` to the arguments of the site's call.
std::vector<Edit> add_keyword(const Site& site, std::string_view argument);
// Takes a keyword argument that is a literal out of the site's call.
std::vector<Edit> remove_keyword(const Site& site, Symbol keyword);

}  // namespace torchleak
