// Reads what a `pyproject.toml` requires, from the standard tables and from those of the packaging tools.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace torchleak {

// Each is written as in `requirements.txt`, and has a `;` if it holds for some users only.
// Empty if the text is not TOML.
std::vector<std::string> pyproject_requirements(std::string_view text);

}  // namespace torchleak
