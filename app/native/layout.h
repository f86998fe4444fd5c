// Where a C++ file's statements and comments are, without Clang.
#pragma once

#include <string_view>

#include "core/layout.h"

namespace torchleak {

Layout native_layout(std::string_view text);

}  // namespace torchleak
