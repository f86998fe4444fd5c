// How long work tells of itself.
#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

namespace torchleak {

// Called from any thread, as each piece of a phase begins. It may throw to abandon the work.
using Progress = std::function<void(std::string_view phase, size_t piece, size_t pieces)>;

}  // namespace torchleak
