#include "runner/trace/debug_link.h"

#include <array>
#include <fstream>
#include <iterator>

namespace torchleak::runner {
namespace {

namespace fs = std::filesystem;

uint32_t crc32_of(const fs::path& file) {
  std::array<uint32_t, 256> table{};
  for (uint32_t byte = 0; byte < table.size(); ++byte) {
    table[byte] = byte;
    for (int bit = 0; bit < 8; ++bit) table[byte] = (table[byte] >> 1U) ^ (table[byte] % 2 * 0xEDB88320U);
  }
  uint32_t sum = ~0U;
  std::ifstream stream(file, std::ios::binary);
  for (std::istreambuf_iterator<char> at(stream), end; at != end; ++at)
    sum = table[(sum ^ static_cast<uint8_t>(*at)) % table.size()] ^ (sum >> 8U);
  return ~sum;
}

}  // namespace

fs::path linked_debug_file(const fs::path& library, const fs::path& link, uint32_t checksum) {
  std::error_code ignored;
  const fs::path folder = fs::canonical(library, ignored).parent_path();
  for (const fs::path& place : {folder, folder / ".debug", "/usr/lib/debug" / folder.relative_path()}) {
    if (fs::is_regular_file(place / link, ignored) && crc32_of(place / link) == checksum) return place / link;
  }
  return {};
}

}  // namespace torchleak::runner
