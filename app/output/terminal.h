// Colour, and keeping users' text from acting on the terminal.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace torchleak {

bool is_terminal();
// Standard output is a terminal, and NO_COLOR is unset or empty. FORCE_COLOR stands in for the terminal.
bool wants_colour();

// Replaces each control or direction-changing character by one U+FFFD, and each tab by a space.
std::string printable(std::string_view text);
// The same, keeping line ends.
std::string printable_lines(std::string_view text);

enum class Style : uint8_t { Bold, Error, Warning, Note, Margin };

class Palette {
 public:
  explicit Palette(bool has_colour) : has_colour_(has_colour) {}
  std::string paint(Style style, std::string_view text) const;

 private:
  bool has_colour_;
};

}  // namespace torchleak
