// Makes a linker's symbol readable.
#pragma once

#include <string>

namespace torchleak::runner {

// The qualified name alone: a template's whole signature can fill a screen.
std::string function_name(const std::string& symbol);

}  // namespace torchleak::runner
