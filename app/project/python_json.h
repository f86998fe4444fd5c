// Jupyter reads notebooks with Python's `json`, which accepts more than the standard does.
#pragma once

#include <string>

namespace torchleak {

// Standard JSON with everything at the same offset. `NaN`, `Infinity` and numbers too large for a double
// become empty objects, and half a surrogate pair becomes U+FFFD.
std::string as_standard_json(std::string json);
// Two `\u` escapes that are one character.
bool starts_with_surrogate_pair(std::string_view json);

}  // namespace torchleak
