#include "analysis/native/models.h"

#include <fnmatch.h>

#include <algorithm>

namespace torchleak::native {

void Models::add(const Api& api, const std::vector<std::string>& names) {
  const Api* kept = &apis_.emplace_back(api);
  for (const std::string& name : names) {
    if (name.find('*') == std::string::npos) {
      exact_[Symbol(name)] = kept;
      if (api.effect <= Effect::Release)
        tracked_.insert(Symbol(name.substr(name.starts_with('.') ? 1 : 0)).text());
    } else {
      patterns_.emplace_back(name, kept);
    }
  }
}

const Api* Models::exact(Symbol name) const {
  const auto found = exact_.find(name);
  return found != exact_.end() ? found->second : nullptr;
}

std::vector<std::string_view> Models::words_for(std::initializer_list<Effect> effects) const {
  std::vector<std::string_view> words;
  for (const auto& [name, api] : exact_) {
    if (std::ranges::count(effects, api->effect) > 0)
      words.push_back(name.text().substr(name.text().find_last_of(".:") + 1));
  }
  return words;
}

const Api* Models::matching(Symbol name) const {
  const std::string text(name.text());
  const auto found = std::find_if(patterns_.rbegin(), patterns_.rend(), [&](const auto& entry) {
    return fnmatch(entry.first.c_str(), text.c_str(), 0) == 0;
  });
  return found != patterns_.rend() ? found->second : nullptr;
}

}  // namespace torchleak::native
