#include "app/lsp/protocol.h"

#include <algorithm>
#include <charconv>

#include "app/output/uri.h"
#include "core/unicode.h"

namespace torchleak::lsp {
namespace {

// Copying and printing JSON are recursive.
constexpr int kMaxDepth = 128;

std::optional<unsigned> hex_value(std::string_view digits, size_t count) {
  unsigned value = 0;
  if (digits.size() < count) return std::nullopt;
  digits = digits.substr(0, count);
  const char* end = digits.data() + digits.size();
  return std::from_chars(digits.data(), digits.data() + digits.size(), value, 16).ptr == end
             ? std::optional(value)
             : std::nullopt;
}

// Editors send half of a pair when a buffer holds one, and bytes that are not UTF-8 when a file does.
std::string with_sound_characters(std::string body) {
  const auto starts_with_half = [&](size_t at, unsigned first) {
    const std::string_view rest = std::string_view(body).substr(at);
    return rest.starts_with("\\u") && (hex_value(rest.substr(2), 4).value_or(0) & 0xFC00U) == first;
  };
  for (size_t at = 0; at < body.size();) {
    if (starts_with_half(at, 0xD800) && starts_with_half(at + 6, 0xDC00)) {
      at += 12;
    } else if (starts_with_half(at, 0xD800) || starts_with_half(at, 0xDC00)) {
      body.replace(at, 6, "\\ufffd");
    } else if (const size_t length = utf8_length(std::string_view(body).substr(at)); length == 0) {
      body[at] = '?';
    } else {
      at += body[at] == '\\' ? 2 : length;
    }
  }
  return body;
}

size_t width_of(std::string_view text, ColumnUnit unit) {
  if (unit == ColumnUnit::Utf8) return text.size();
  return unit == ColumnUnit::Utf16 ? count_utf16_units(text) : count_code_points(text);
}

uint64_t count_in(const Json& position, const char* key) {
  const Json& number = position.at(key);
  if (!number.is_number_unsigned())
    throw ProtocolError(ErrorCode::InvalidParams, std::string(key) + " is no count");
  return number;
}

}  // namespace

Json parse_message(const std::string& body) {
  const auto limit_depth = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > kMaxDepth) throw ProtocolError(ErrorCode::Parse, "a message is nested too deeply");
    return true;
  };
  Json message = Json::parse(body, limit_depth, false);
  if (message.is_discarded()) message = Json::parse(with_sound_characters(body), limit_depth, false);
  if (message.is_discarded()) throw ProtocolError(ErrorCode::Parse, "a message is not valid JSON");
  return message;
}

const Json& member(const Json& json, const std::string& path) {
  static const Json missing;
  const Json::json_pointer pointer(path);
  return json.contains(pointer) ? json.at(pointer) : missing;
}

std::optional<std::string> path_of_uri(std::string_view uri) {
  if (!uri.starts_with("file:/")) return std::nullopt;
  uri.remove_prefix(uri.starts_with("file://localhost/") ? 16 : uri.starts_with("file://") ? 7 : 5);
  std::string path;
  while (!uri.empty()) {
    const std::optional<unsigned> byte = uri.front() == '%' ? hex_value(uri.substr(1), 2) : std::nullopt;
    path += byte ? static_cast<char>(*byte) : uri.front();
    uri.remove_prefix(byte ? 3 : 1);
  }
  return path.starts_with('/') && path.find('\0') == std::string::npos ? std::optional(path) : std::nullopt;
}

std::string uri_of_path(std::string_view path) { return "file://" + percent_encoded(path); }

uint32_t offset_of(const Source& source, const Json& position, ColumnUnit unit) {
  const uint64_t number = count_in(position, "line");
  uint64_t left = count_in(position, "character");
  if (number >= source.line_count()) return static_cast<uint32_t>(source.text().size());
  const Range line = source.line(static_cast<uint32_t>(number) + 1);
  std::string_view rest = source.slice(line);
  while (!rest.empty()) {
    const std::string_view character = rest.substr(0, std::max<size_t>(utf8_length(rest), 1));
    if (width_of(character, unit) > left) break;
    left -= width_of(character, unit);
    rest.remove_prefix(character.size());
  }
  return line.end - static_cast<uint32_t>(rest.size());
}

Range range_of(const Source& source, const Json& range, ColumnUnit unit) {
  const uint32_t start = offset_of(source, range.at("start"), unit);
  const uint32_t end = offset_of(source, range.at("end"), unit);
  return {std::min(start, end), std::max(start, end)};
}

Json to_json(const Source& source, Range range, ColumnUnit unit) {
  const NotebookCell* cell = source.cell_at(range.begin);
  const auto position = [&](uint32_t offset) {
    if (cell != nullptr) offset = std::min(offset, cell->range.end);
    const uint32_t line_begin = source.line(source.position(offset).line).begin;
    return Json{{"line", source.place(offset).line - 1},
                {"character", width_of(source.slice({line_begin, offset}), unit)}};
  };
  return {{"start", position(range.begin)}, {"end", position(range.end)}};
}

}  // namespace torchleak::lsp
