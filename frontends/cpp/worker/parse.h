// Runs Clang.
#pragma once

#include <span>
#include <string>

#include "core/embedded_file.h"

namespace torchleak {

std::span<const EmbeddedFile> stub_header_files();

namespace cpp {

// Reads the stubs once, and then serves requests until there are no more. It returns only if Clang cannot
// start, and is only slower if `precompiled` is missing or out of date.
void serve(const std::string& precompiled);
bool precompile_stubs(const std::string& output);

}  // namespace cpp
}  // namespace torchleak
