// What torchleak and its Clang worker send each other. Both come from one build, so it has no version.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace torchleak::cpp {

struct UnsavedFile {
  std::string path;
  std::string text;
};

struct Request {
  std::string path;
  std::string text;
  // Include paths, macros and the language standard, as Clang spells them.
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

}  // namespace torchleak::cpp
