#include "frontends/cpp/wire.h"

#include <cstring>

#include "core/bytes.h"

namespace torchleak::cpp {

void fields(auto& stream, Like<UnsavedFile> auto& it) { stream(it.path, it.text); }
void fields(auto& stream, Like<Answer> auto& it) { stream(it.ir, it.consulted); }

void fields(auto& stream, Like<Request> auto& it) {
  stream(it.path, it.text, it.includer, it.skipped, it.flags, it.root, it.uses_real_headers, it.unsaved);
}

std::string encode(const Request& request) { return to_bytes(request); }
std::string encode(const Answer& answer) { return to_bytes(answer); }
Request decode_request(std::string_view bytes) { return from_bytes<Request>(bytes); }
Answer decode_answer(std::string_view bytes) { return from_bytes<Answer>(bytes); }

std::string framed(std::string_view message) {
  const uint64_t size = message.size();
  std::string bytes(sizeof size, '\0');
  std::memcpy(bytes.data(), &size, sizeof size);
  return bytes.append(message);
}

std::optional<std::string_view> unframed(std::string_view bytes) {
  uint64_t size = 0;
  if (bytes.size() < sizeof size) return std::nullopt;
  std::memcpy(&size, bytes.data(), sizeof size);
  bytes.remove_prefix(sizeof size);
  return bytes.size() >= size ? std::optional(bytes.substr(0, size)) : std::nullopt;
}

}  // namespace torchleak::cpp
