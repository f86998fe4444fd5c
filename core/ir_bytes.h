// The IR as bytes, for the cache and for the way back from the Clang worker.
#pragma once

#include "core/ir.h"

namespace torchleak::ir {

std::string encode(const File& file);
// Throws DamagedBytes.
File decode(std::string_view bytes);

}  // namespace torchleak::ir
