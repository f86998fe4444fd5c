// Finds the separate debug file that a library's .gnu_debuglink names.
#pragma once

#include <cstdint>
#include <filesystem>

namespace torchleak::runner {

// It looks where GDB does. Empty if no file there has that checksum.
std::filesystem::path linked_debug_file(const std::filesystem::path& library,
                                        const std::filesystem::path& link, uint32_t checksum);

}  // namespace torchleak::runner
