#include "app/project/encoding.h"

#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <cctype>
#include <memory>

#include "core/among.h"
#include "core/unicode.h"

namespace torchleak {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// The name after `coding:` or `coding=` in a line that is only a comment.
std::string encoding_named_in(std::string_view line) {
  constexpr std::string_view kWord = "coding";
  const size_t first = line.find_first_not_of(" \t\f");
  if (first == std::string_view::npos || line[first] != '#') return {};
  for (size_t at = line.find(kWord); at != std::string_view::npos; at = line.find(kWord, at + 1)) {
    std::string_view rest = line.substr(at + kWord.size());
    if (!rest.starts_with(':') && !rest.starts_with('=')) continue;
    rest.remove_prefix(std::min(rest.find_first_not_of(" \t", 1), rest.size()));
    const auto end = std::ranges::find_if_not(rest, [](unsigned char letter) {
      return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
    });
    if (end != rest.begin()) return {rest.begin(), end};
  }
  return {};
}

// PEP 263: a comment on the first or second line.
std::string declared_encoding(std::string_view bytes) {
  for (int line = 0; line < 2 && !bytes.empty(); ++line) {
    const size_t end = std::min(bytes.find_first_of("\r\n"), bytes.size());
    if (std::string name = encoding_named_in(bytes.substr(0, end)); !name.empty()) return name;
    bytes.remove_prefix(std::min(bytes.size(), end + (bytes.substr(end, 2) == "\r\n" ? 2 : 1)));
  }
  return {};
}

std::string iconv_name(std::string name) {
  std::ranges::transform(name, name.begin(),
                         [](unsigned char letter) { return letter == '_' ? '-' : std::tolower(letter); });
  if (name.starts_with("utf-8") || is_among(name, {"utf8", "utf", "u8", "cp65001"})) return {};
  // Emacs adds the line ends, as in `latin-1-unix`.
  for (const std::string_view start : {"latin-1-", "iso-latin-1-", "iso-8859-1-"}) {
    if ((name + "-").starts_with(start)) return "latin1";
  }
  // iconv's Shift JIS has a yen sign for the backslash.
  if (is_among(name, {"shift-jis", "shiftjis", "sjis", "s-jis", "mskanji", "ms-kanji"})) return "cp932";
  if (name.starts_with("latin-")) name.erase(5, 1);
  return name == "mac-roman" ? "macintosh" : name;
}

bool is_utf16(std::string_view bytes) {
  return bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
}

bool is_utf8(std::string_view bytes) {
  for (size_t at = 0; at < bytes.size();) {
    const size_t length = static_cast<unsigned char>(bytes[at]) < 0x80 ? 1 : utf8_length(bytes.substr(at));
    if (length == 0) return false;
    at += length;
  }
  return true;
}

std::string convert(std::string input, const std::string& from, const std::string& to) {
  if (from == to && is_utf8(input)) return input;
  iconv_t opened = iconv_open(to.c_str(), from.c_str());
  if (reinterpret_cast<intptr_t>(opened) == -1) throw FileError(fmt::format("unknown encoding `{}`", from));
  const std::unique_ptr<std::remove_pointer_t<iconv_t>, int (*)(iconv_t)> converter(opened, iconv_close);
  std::string output((input.size() * 4) + 4, '\0');
  char* source = input.data();
  char* target = output.data();
  size_t source_left = input.size();
  size_t target_left = output.size();
  if (iconv(converter.get(), &source, &source_left, &target, &target_left) == static_cast<size_t>(-1)) {
    throw FileError(
        fmt::format("line {} is not valid {}{}", std::count(input.data(), source, '\n') + 1, from,
                    from == to ? "; save it as UTF-8, or declare its encoding in a `# coding:` line" : ""));
  }
  output.resize(output.size() - target_left);
  output.shrink_to_fit();
  return output;
}

}  // namespace

std::pair<std::string, Encoding> decode_python(std::string bytes) {
  if (is_utf16(bytes)) throw FileError("UTF-16, which Python does not read; save it as UTF-8");
  if (bytes.find('\0') != std::string::npos) throw FileError("binary data, not Python source");
  Encoding encoding{.has_byte_order_mark = bytes.starts_with(kByteOrderMark)};
  if (encoding.has_byte_order_mark) {
    bytes.erase(0, kByteOrderMark.size());
  } else {
    encoding.name = iconv_name(declared_encoding(bytes));
  }
  if (std::ranges::all_of(bytes, [](unsigned char byte) { return byte < 0x80; }))
    return {std::move(bytes), Encoding{.has_byte_order_mark = encoding.has_byte_order_mark}};
  return {convert(std::move(bytes), encoding.name.empty() ? "UTF-8" : encoding.name, "UTF-8"), encoding};
}

std::pair<std::string, Encoding> decode_native(std::string bytes) {
  if (is_utf16(bytes)) throw FileError("UTF-16, which Clang does not read; save it as UTF-8");
  if (bytes.find('\0') != std::string::npos) throw FileError("binary data, not C++ source");
  const bool has_mark = bytes.starts_with(kByteOrderMark);
  try {
    return {convert(bytes.substr(has_mark ? kByteOrderMark.size() : 0), "UTF-8", "UTF-8"),
            Encoding{.has_byte_order_mark = has_mark}};
  } catch (const FileError&) {
    // Compilers accept any bytes in comments, and Latin-1 gives each back unchanged.
    return {convert(std::move(bytes), "latin1", "UTF-8"), Encoding{.name = "latin1"}};
  }
}

std::pair<std::string, Encoding> decode_utf8(std::string bytes) {
  if (is_utf16(bytes)) throw FileError("UTF-16; save it as UTF-8");
  const bool has_mark = bytes.starts_with(kByteOrderMark);
  if (has_mark) bytes.erase(0, kByteOrderMark.size());
  return {std::move(bytes), Encoding{.has_byte_order_mark = has_mark}};
}

std::string decode_by_mark(std::string bytes) {
  return is_utf16(bytes) ? convert(std::move(bytes), "UTF-16", "UTF-8") : decode_utf8(std::move(bytes)).first;
}

std::string encode(const std::string& text, const Encoding& encoding) {
  if (!encoding.name.empty()) return convert(text, "UTF-8", encoding.name);
  return encoding.has_byte_order_mark ? std::string(kByteOrderMark) + text : text;
}

}  // namespace torchleak
