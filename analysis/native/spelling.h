// What native names say by their parts and their words.
#pragma once

#include <string>
#include <vector>

#include "core/symbol.h"

namespace torchleak::native {

// In lower case, whether it is written `like_this` or `LikeThis`.
std::vector<std::string> words_of(std::string_view name);
// "f" from "a::b::f".
Symbol last_part(Symbol name);
// "a::b" from "a::b::f".
Symbol owner_part(Symbol name);
// One of `words` is a word of the name, as "create" is of `nvjpegCreate` and of `pack_create`.
bool says_any(std::string_view name, const std::vector<std::string>& words);
// The name's words less its verb, which is one of `verbs`. Empty if it has none, or nothing else.
std::string object_of_verb(std::string_view name, const std::vector<std::string>& verbs);
// In lower case.
std::string first_word(std::string_view name);

}  // namespace torchleak::native
