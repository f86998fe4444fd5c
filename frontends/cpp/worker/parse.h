// Runs Clang on one file.
#pragma once

#include <optional>
#include <span>

#include "core/embedded_file.h"
#include "core/ir.h"
#include "frontends/cpp/wire.h"

namespace torchleak {

std::span<const EmbeddedFile> stub_header_files();

namespace cpp {

// Nothing if Clang could not start. It is only slower if `precompiled` is missing or out of date.
std::optional<ir::File> parse(const Request& request, const std::string& precompiled);
bool precompile_stubs(const std::string& output);

}  // namespace cpp
}  // namespace torchleak
