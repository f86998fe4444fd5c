#include "analysis/native/spelling.h"

#include <algorithm>
#include <cctype>

namespace torchleak::native {

std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words(1);
  const auto is_upper = [&](size_t at) { return std::isupper(static_cast<unsigned char>(name[at])) != 0; };
  for (size_t at = 0; at < name.size(); ++at) {
    const bool starts_a_word = name[at] == '_' || (at > 0 && is_upper(at) && !is_upper(at - 1));
    if (starts_a_word && !words.back().empty()) words.emplace_back();
    if (name[at] != '_')
      words.back() += static_cast<char>(std::tolower(static_cast<unsigned char>(name[at])));
  }
  return words;
}

Symbol last_part(Symbol name) {
  const size_t split = name.text().rfind("::");
  return split == std::string_view::npos ? name : Symbol(name.text().substr(split + 2));
}

Symbol owner_part(Symbol name) {
  const size_t split = name.text().rfind("::");
  return split == std::string_view::npos ? Symbol() : Symbol(name.text().substr(0, split));
}

bool says_any(std::string_view name, const std::vector<std::string>& words) {
  const std::vector<std::string> own = words_of(name);
  return std::ranges::find_first_of(own, words) != own.end();
}

std::string object_of_verb(std::string_view name, const std::vector<std::string>& verbs) {
  std::vector<std::string> words = words_of(name);
  // As in `streamCreateWithFlags`.
  words.erase(std::ranges::find(words, "with"), words.end());
  const auto verb = std::ranges::find_first_of(words, verbs);
  if (verb == words.end()) return {};
  words.erase(verb);
  std::string object;
  for (const std::string& word : words) object += word;
  return object;
}

std::string first_word(std::string_view name) { return words_of(name).front(); }

}  // namespace torchleak::native
