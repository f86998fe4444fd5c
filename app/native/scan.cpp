#include "app/native/scan.h"

#include <algorithm>
#include <cctype>

namespace torchleak {
namespace {

constexpr size_t kMaxRawDelimiter = 18;

bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' ||
         static_cast<unsigned char>(letter) >= 0x80;
}

size_t after(std::string_view text, std::string_view end, size_t from) {
  const size_t found = text.find(end, from);
  return found == std::string_view::npos ? text.size() : found + end.size();
}

std::string_view included_name(std::string_view rest) {
  const size_t open = rest.find_first_not_of(" \t");
  if (open == std::string_view::npos || (rest[open] != '"' && rest[open] != '<')) return {};
  return rest.substr(open + 1, rest.find_first_of("\">\r\n", open + 1) - open - 1);
}

// Lines that end in a backslash belong to it.
size_t end_of_directive(std::string_view text, size_t at) {
  while ((at = text.find_first_of("\r\n", at)) != std::string_view::npos && text[at - 1] == '\\')
    at += text.substr(at).starts_with("\r\n") ? 2 : 1;
  return std::min(at, text.size());
}

bool follows_hash(std::string_view text, size_t at) {
  const size_t last = text.substr(0, at).find_last_not_of(" \t");
  return last != std::string_view::npos && text[last] == '#';
}

}  // namespace

size_t skip_inert(std::string_view text, size_t at) {
  const std::string_view rest = text.substr(at);
  if (rest.starts_with("//")) return std::min(text.find_first_of("\r\n", at), text.size());
  if (rest.starts_with("/*")) return after(text, "*/", at + 2);
  if (rest[0] != '"' && rest[0] != '\'') return at;
  // The separator in `1'000`, and a raw string, which has no escapes.
  if (rest[0] == '\'' && at > 0 && std::isxdigit(static_cast<unsigned char>(text[at - 1])) != 0 &&
      !text.substr(0, at).ends_with("u8"))
    return at;
  if (const size_t open = rest.substr(0, kMaxRawDelimiter).find('(');
      rest[0] == '"' && at > 0 && text[at - 1] == 'R' && open != std::string_view::npos)
    return after(text, ")" + std::string(rest.substr(1, open - 1)) + "\"", at + open);
  size_t end = at + 1;
  while (end < text.size() && text[end] != rest[0] && text[end] != '\n' && text[end] != '\r')
    end += text[end] == '\\' ? 2 : 1;
  return std::min(end + 1, text.size());
}

Scan scan_native(std::string_view text) {
  Scan scan;
  std::vector<std::string_view> open_calls;
  std::string_view last_word;
  std::string_view just_closed;
  size_t macro_end = 0;
  for (size_t at = 0; at < text.size();) {
    if (const size_t end = skip_inert(text, at); end != at) {
      at = end;
    } else if (is_word_letter(text[at])) {
      const auto length =
          static_cast<size_t>(std::find_if_not(text.begin() + at, text.end(), is_word_letter) -
                              text.begin()) -
          at;
      last_word = text.substr(at, length);
      if (at < macro_end) {
        scan.macros.back().push_back(last_word);
      } else if (last_word == "define" && follows_hash(text, at)) {
        scan.macros.emplace_back();
        macro_end = end_of_directive(text, at);
      }
      at += length;
      scan.words.insert(last_word);
      if (last_word == "include" && !included_name(text.substr(at)).empty())
        scan.includes.push_back(included_name(text.substr(at)));
    } else {
      const char letter = text[at++];
      if (letter == '(') open_calls.push_back(last_word);
      if (letter == ')' && !open_calls.empty()) {
        just_closed = open_calls.back();
        open_calls.pop_back();
      }
      if ((letter == '{' || letter == ':') && !just_closed.empty()) scan.defined.insert(just_closed);
      if (letter != ')' && std::isspace(static_cast<unsigned char>(letter)) == 0) just_closed = {};
    }
  }
  return scan;
}

}  // namespace torchleak
