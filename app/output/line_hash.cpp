#include "app/output/line_hash.h"

#include <fmt/core.h>

#include <unordered_map>

#include "core/unicode.h"

namespace torchleak {

std::vector<std::string> line_hashes(const Source& source, bool has_mark) {
  constexpr size_t kWindow = 100;
  constexpr uint64_t kMultiplier = 37;
  constexpr char16_t kEndOfFile = 0xFFFF;
  std::u16string units = has_mark ? u"\uFEFF" : u"";
  std::vector<size_t> starts;
  for (uint32_t line = 1; line <= source.line_count(); ++line) {
    starts.push_back(line == 1 ? 0 : units.size());
    for (const char16_t unit : to_utf16(source.slice(source.line(line)))) {
      if (unit != u' ' && unit != u'\t') units += unit;
    }
    units += line == source.line_count() ? kEndOfFile : u'\n';
  }
  units.append(kWindow, 0);
  std::unordered_map<uint64_t, int> occurrences;
  std::vector<std::string> hashes;
  for (const size_t start : starts) {
    uint64_t hash = 0;
    for (const char16_t unit : std::u16string_view(units).substr(start, kWindow))
      hash = (hash * kMultiplier) + unit;
    hashes.push_back(fmt::format("{:x}:{}", hash, ++occurrences[hash]));
  }
  return hashes;
}

}  // namespace torchleak
