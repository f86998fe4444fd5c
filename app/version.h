// The release that this program is.
#pragma once

#include <string_view>

namespace torchleak {

std::string_view version();

}  // namespace torchleak
