#include "app/native/demand/definition_index.h"

namespace torchleak {

DefinitionIndex::DefinitionIndex(std::span<const ScannedFile> files) {
  for (size_t file = 0; file < files.size(); ++file) {
    firsts_.push_back(static_cast<DefinitionId>(size()));
    classes_.insert(files[file].scan->classes.begin(), files[file].scan->classes.end());
    for (const Definition& definition : files[file].scan->definitions) {
      const auto id = static_cast<DefinitionId>(size());
      definitions_.push_back(&definition);
      files_.push_back(file);
      if (!definition.name.empty()) named_[definition.name].push_back(id);
      if (!definition.owner.empty()) owned_[definition.owner].push_back(id);
      for (const std::string_view word : definition.words) mentions_[word].push_back(id);
    }
  }
  firsts_.push_back(static_cast<DefinitionId>(size()));
}

const DefinitionIds& DefinitionIndex::found(const Table& table, std::string_view key) {
  static const DefinitionIds none;
  const auto entry = table.find(key);
  return entry != table.end() ? entry->second : none;
}

bool DefinitionIndex::is_called(std::string_view word) const {
  return std::ranges::any_of(found(mentions_, word),
                             [&](DefinitionId id) { return has_word((*this)[id].calls, word); });
}

DefinitionIds DefinitionIndex::mentions_of(std::span<const std::string_view> words) const {
  DefinitionIds mentions;
  Words waiting(words.begin(), words.end());
  std::unordered_set<std::string_view> macros;
  for (size_t next = 0; next < waiting.size(); ++next) {
    for (const DefinitionId id : found(mentions_, waiting[next])) {
      const Definition& definition = (*this)[id];
      if (definition.kind != Definition::Kind::Macro) {
        mentions.push_back(id);
      } else if (macros.insert(definition.name).second) {
        waiting.push_back(definition.name);
      }
    }
  }
  std::ranges::sort(mentions);
  mentions.erase(std::ranges::unique(mentions).begin(), mentions.end());
  return mentions;
}

Distances DefinitionIndex::callers_closure(DefinitionIds starts, int most_calls) const {
  Distances distances(size());
  std::unordered_set<std::string_view> followed;
  for (const DefinitionId id : starts) distances[id] = 0;
  for (size_t next = 0; next < starts.size(); ++next) {
    const Definition& callee = (*this)[starts[next]];
    const bool is_macro = callee.kind == Definition::Kind::Macro;
    const int distance = distances[starts[next]].value_or(0) + (is_macro ? 0 : 1);
    if (distance > most_calls || callee.name == "main" || !followed.insert(callee.name).second) continue;
    for (const DefinitionId id : found(mentions_, callee.name)) {
      if (distances[id] ||
          !(is_macro || callee.name == callee.owner || has_word((*this)[id].calls, callee.name)))
        continue;
      distances[id] = distance;
      starts.push_back(id);
    }
  }
  return distances;
}

Words DefinitionIndex::words_where(const std::function<bool(std::string_view)>& test) const {
  Words words;
  for (const auto& [word, mentions] : mentions_) {
    if (test(word)) words.push_back(word);
  }
  std::ranges::sort(words);
  return words;
}

}  // namespace torchleak
