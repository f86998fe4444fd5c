// The edits that change what a function takes. Each returns no edits where it does not apply.
#pragma once

#include "analysis/python/queries/captures.h"

namespace torchleak {

// Makes the captured variables the function's first parameters, and passes them in every call.
std::vector<Edit> pass_as_arguments(const std::optional<PassableCaptures>& captures);
// Binds the name to a detached tensor, as the default of a new last parameter.
std::vector<Edit> bind_detached(const std::optional<DetachableCapture>& capture);
// The method has one decorator, and never uses its instance.
bool can_be_static(const Code& method);
std::vector<Edit> make_static(const Code& method);

}  // namespace torchleak
