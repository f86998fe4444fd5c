// The protocol's values: messages, errors, URIs and positions.
#pragma once

#include <nlohmann/json.hpp>

#include "core/source.h"

namespace torchleak::lsp {

using Json = nlohmann::json;

enum class ErrorCode : int32_t {
  Parse = -32700,
  InvalidRequest = -32600,
  MethodNotFound = -32601,
  InvalidParams = -32602,
  Internal = -32603,
  NotInitialized = -32002,
  Cancelled = -32800,
  ContentModified = -32801,
};

struct ProtocolError : std::runtime_error {
  ProtocolError(ErrorCode code, const std::string& message) : std::runtime_error(message), code(code) {}
  ErrorCode code;
};

// Throws ProtocolError. Broken characters in strings are replaced, since to lose an edit would cost far more.
Json parse_message(const std::string& body);
// Null if any step of a path such as "/a/b" is missing.
const Json& member(const Json& json, const std::string& path);

// Nothing unless it names a local file.
std::optional<std::string> path_of_uri(std::string_view uri);
std::string uri_of_path(std::string_view path);

// The unit in which columns count.
enum class ColumnUnit : uint8_t { Utf8, Utf16, Utf32 };

// Past the end of its line or file, a position means that end.
uint32_t offset_of(const Source& source, const Json& position, ColumnUnit unit);
Range range_of(const Source& source, const Json& range, ColumnUnit unit);
// In a notebook, within its cell.
Json to_json(const Source& source, Range range, ColumnUnit unit);

}  // namespace torchleak::lsp
