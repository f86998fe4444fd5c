// Who defines and who mentions each name in a project's native files, before any of them is parsed.
#pragma once

#include <functional>
#include <unordered_map>
#include <unordered_set>

#include "app/native/includes.h"

namespace torchleak {

// A function, a macro, or what lies outside those in one file. They are numbered through the project.
using DefinitionId = uint32_t;
using DefinitionIds = std::vector<DefinitionId>;

// For each definition, through how many calls it may come to one of some others.
using Distances = std::vector<std::optional<int>>;

class DefinitionIndex {
 public:
  explicit DefinitionIndex(std::span<const ScannedFile> files);

  size_t size() const { return definitions_.size(); }
  const Definition& operator[](DefinitionId id) const { return *definitions_[id]; }
  size_t file_of(DefinitionId id) const { return files_[id]; }
  // The file's own are those from here to the next file's first.
  DefinitionId first_in(size_t file) const { return firsts_[file]; }

  // Macros too.
  const DefinitionIds& definitions_of(std::string_view name) const { return found(named_, name); }
  const DefinitionIds& methods_of(std::string_view class_name) const { return found(owned_, class_name); }
  // Those that have one of the words, or use a macro that has. No macro is among them.
  DefinitionIds mentions_of(std::span<const std::string_view> words) const;
  bool is_mentioned(std::string_view word) const { return mentions_.contains(word); }
  bool is_called(std::string_view word) const;
  bool has_class(std::string_view name) const { return classes_.contains(name); }
  Distances callers_closure(DefinitionIds starts, int most_calls) const;
  // Every word in the project for which the test holds, in order.
  Words words_where(const std::function<bool(std::string_view)>& test) const;

 private:
  using Table = std::unordered_map<std::string_view, DefinitionIds>;

  static const DefinitionIds& found(const Table& table, std::string_view key);

  std::vector<const Definition*> definitions_;
  std::vector<size_t> files_;
  DefinitionIds firsts_;
  Table named_;
  Table owned_;
  Table mentions_;
  std::unordered_set<std::string_view> classes_;
};

}  // namespace torchleak
