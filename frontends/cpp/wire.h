// What torchleak and its Clang worker send each other. Both come from one build, so it has no version.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/source.h"

namespace torchleak::cpp {

struct UnsavedFile {
  std::string path;
  std::string text;
};

struct Request {
  std::string path;
  std::string text;
  // The file to parse it through, if it is a fragment that means nothing alone.
  std::string includer;
  // The functions whose bodies are not needed, in order.
  std::vector<Range> skipped;
  // Include paths and macros, as Clang spells them.
  std::vector<std::string> flags;
  // Headers under this folder are the project's own, whatever they are called.
  std::string root;
  bool uses_real_headers = false;
  // Headers that are open in an editor.
  std::vector<UnsavedFile> unsaved;
};

struct Answer {
  // As `ir::encode` gives it.
  std::string ir;
  // Every path that Clang read or looked for.
  std::vector<std::string> consulted;
};

std::string encode(const Request& request);
std::string encode(const Answer& answer);
// These throw std::exception on anything else.
Request decode_request(std::string_view bytes);
Answer decode_answer(std::string_view bytes);

// On the worker's socket, each message follows its length. An empty answer means that Clang failed.
std::string framed(std::string_view message);
// Nothing until all of the first message has arrived.
std::optional<std::string_view> unframed(std::string_view bytes);

}  // namespace torchleak::cpp
