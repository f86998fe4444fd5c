// Between the bytes of a file and UTF-8, by the rules of its language.
#pragma once

#include <string>
#include <utility>

#include "app/project/files.h"

namespace torchleak {

struct Encoding {
  // As iconv knows it; empty for UTF-8.
  std::string name;
  bool has_byte_order_mark = false;
};

// These throw FileError.
std::pair<std::string, Encoding> decode_python(std::string bytes);
std::pair<std::string, Encoding> decode_native(std::string bytes);
std::pair<std::string, Encoding> decode_utf8(std::string bytes);
// As pip reads a requirements file: PowerShell's `pip freeze >` writes UTF-16.
std::string decode_by_mark(std::string bytes);
std::string encode(const std::string& text, const Encoding& encoding);

}  // namespace torchleak
