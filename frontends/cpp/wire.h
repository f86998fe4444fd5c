// What torchleak and its Clang worker send each other. Both come from one build, so it has no version.
#pragma once

#include "core/ir.h"

namespace torchleak::cpp {

struct Request {
  std::string path;
  std::string text;
  // Include paths, macros and the language standard, as Clang spells them.
  std::vector<std::string> flags;
  // Headers under this folder are the project's own, whatever they are called.
  std::string root;
  bool uses_real_headers = false;
};

std::string encode(const Request& request);
std::string encode(const ir::File& file);
// These throw std::exception on anything else.
Request decode_request(std::string_view bytes);
ir::File decode_file(std::string_view bytes);

}  // namespace torchleak::cpp
