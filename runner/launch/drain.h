// Reads a pipe, or a file of /proc, whose process may end at any moment.
#pragma once

#include <unistd.h>

#include <array>
#include <string>

namespace torchleak::runner {

// Reads until the end or an error, and closes it.
inline std::string drain(int descriptor) {
  std::string text;
  std::array<char, 4096> buffer{};
  for (ssize_t count = 0; (count = read(descriptor, buffer.data(), buffer.size())) > 0;)
    text.append(buffer.data(), static_cast<size_t>(count));
  close(descriptor);
  return text;
}

}  // namespace torchleak::runner
