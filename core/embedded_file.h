// A data file compiled into the program.
#pragma once

#include <span>
#include <string_view>

namespace torchleak {

struct EmbeddedFile {
  std::string_view stem;
  std::string_view text;
};

}  // namespace torchleak
