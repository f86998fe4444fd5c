#include "app/output/terminal.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "app/variables.h"

namespace torchleak {
namespace {

// The length in bytes of the character at the start of `text` if it is dangerous, else 0.
size_t control_length(std::string_view text) {
  const auto byte = [&](size_t index) {
    return index < text.size() ? static_cast<unsigned char>(text[index]) : 0U;
  };
  if (byte(0) < 0x20 || byte(0) == 0x7F) return 1;
  if (byte(0) == 0xC2 && byte(1) >= 0x80 && byte(1) <= 0x9F) return 2;
  const bool changes_direction = (byte(1) == 0x80 && byte(2) >= 0xA8 && byte(2) <= 0xAE) ||
                                 (byte(1) == 0x81 && byte(2) >= 0xA6 && byte(2) <= 0xA9);
  return byte(0) == 0xE2 && changes_direction ? 3 : 0;
}

}  // namespace

bool is_terminal() { return isatty(STDOUT_FILENO) != 0; }

bool wants_colour() {
  if (!environment_variable("NO_COLOR").empty()) return false;
  return !environment_variable("FORCE_COLOR").empty() ||
         (is_terminal() && environment_variable("TERM") != "dumb");
}

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const size_t length = control_length(text);
    if (length == 0) {
      safe += text.front();
    } else {
      safe += text.front() == '\t' ? " " : "\uFFFD";
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return safe;
}

std::string printable_lines(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const size_t end = std::min(text.find('\n'), text.size());
    const std::string_view line = text.substr(0, end);
    safe += printable(line.ends_with('\r') ? line.substr(0, end - 1) : line) + "\n";
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return safe;
}

std::string Palette::paint(Style style, std::string_view text) const {
  static constexpr std::array<std::string_view, 5> kCodes{"1", "1;31", "1;33", "1;36", "1;34"};
  return has_colour_ ? fmt::format("\x1b[{}m{}\x1b[0m", kCodes[static_cast<size_t>(style)], text)
                     : std::string(text);
}

}  // namespace torchleak
