#include "frontends/cpp/wire.h"

#include "core/bytes.h"

namespace torchleak::cpp {

void fields(auto& stream, Like<UnsavedFile> auto& it) { stream(it.path, it.text); }
void fields(auto& stream, Like<Answer> auto& it) { stream(it.ir, it.consulted); }

void fields(auto& stream, Like<Request> auto& it) {
  stream(it.path, it.text, it.flags, it.root, it.uses_real_headers, it.unsaved);
}

std::string encode(const Request& request) { return to_bytes(request); }
std::string encode(const Answer& answer) { return to_bytes(answer); }
Request decode_request(std::string_view bytes) { return from_bytes<Request>(bytes); }
Answer decode_answer(std::string_view bytes) { return from_bytes<Answer>(bytes); }

}  // namespace torchleak::cpp
