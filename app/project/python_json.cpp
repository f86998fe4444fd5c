#include "app/project/python_json.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "core/among.h"

namespace torchleak {
namespace {

constexpr std::string_view kReplacement = "\\ufffd";
constexpr size_t kEscapeLength = kReplacement.size();

enum class Half : uint8_t { None, First, Second };

Half half_at(std::string_view json, size_t at) {
  const std::string_view escape = json.substr(at, kEscapeLength);
  if (escape.size() < kEscapeLength || !escape.starts_with("\\u")) return Half::None;
  unsigned unit = 0;
  std::from_chars(&escape[2], std::to_address(escape.end()), unit, 16);
  if (unit < 0xD800 || unit > 0xDFFF) return Half::None;
  return unit < 0xDC00 ? Half::First : Half::Second;
}

// These return where the token that starts at `at` ends.
size_t mend_string(std::string& json, size_t at) {
  for (++at; at < json.size() && json[at] != '"'; ++at) {
    if (json[at] != '\\') continue;
    if (starts_with_surrogate_pair(std::string_view(json).substr(at))) {
      at += kEscapeLength;
    } else if (half_at(json, at) != Half::None) {
      json.replace(at, kEscapeLength, kReplacement);
    }
    ++at;
  }
  return at + 1;
}

size_t mend_word(std::string& json, size_t at) {
  const size_t end = std::min(json.find_first_of(" \t\r\n,:[]{}\"", at), json.size());
  const std::string word = json.substr(at, end - at);
  const bool is_number = word.find_first_not_of("0123456789+-.eE") == std::string::npos;
  if (is_number ? std::isinf(std::strtod(word.c_str(), nullptr))
                : is_among(word, {"NaN", "Infinity", "-Infinity"}))
    json.replace(at, word.size(), "{" + std::string(word.size() - 2, ' ') + "}");
  return end;
}

}  // namespace

bool starts_with_surrogate_pair(std::string_view json) {
  return half_at(json, 0) == Half::First && half_at(json, kEscapeLength) == Half::Second;
}

std::string as_standard_json(std::string json) {
  for (size_t at = 0; at < json.size();) {
    if (json[at] == '"') {
      at = mend_string(json, at);
    } else if (json[at] == '-' || std::isalnum(static_cast<unsigned char>(json[at])) != 0) {
      at = mend_word(json, at);
    } else {
      ++at;
    }
  }
  return json;
}

}  // namespace torchleak
