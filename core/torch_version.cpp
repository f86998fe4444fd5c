#include "core/torch_version.h"

#include <charconv>

namespace torchleak {
namespace {

bool take_number(std::string_view& text, int& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  text.remove_prefix(static_cast<size_t>(end - text.data()));
  return error == std::errc() && number >= 0;
}

}  // namespace

std::optional<TorchVersion> TorchVersion::parse(std::string_view text) {
  TorchVersion version;
  if (!take_number(text, version.major_number) || !text.starts_with('.')) return std::nullopt;
  text.remove_prefix(1);
  if (!take_number(text, version.minor_number)) return std::nullopt;
  if (!text.empty() && text.front() != '.' && text.front() != '+') return std::nullopt;
  return version;
}

std::string TorchVersion::text() const {
  return std::to_string(major_number) + "." + std::to_string(minor_number);
}

}  // namespace torchleak
