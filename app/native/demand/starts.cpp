// What the text alone says is to be parsed.
#include "app/native/demand/demand.h"
#include "core/among.h"

namespace torchleak {
namespace {

using enum native::Effect;

constexpr int kAnyDistance = INT32_MAX;

void append(DefinitionIds& all, const DefinitionIds& more) {
  all.insert(all.end(), more.begin(), more.end());
}

bool may_be_a_table(const StaticVariable& variable) {
  const auto is_plain = [&](std::string_view word) {
    return word == variable.name ||
           is_among(word, {"bool", "char", "const", "double", "float", "int", "int64_t", "long", "mutex",
                           "size_t", "static", "std", "string", "unsigned"});
  };
  return !std::ranges::all_of(variable.type, is_plain);
}

}  // namespace

NativeDemand::NativeDemand(std::span<const ScannedFile> scans, std::vector<DemandedFile> files,
                           const Includes& includes, const Models& models)
    : files_(std::move(files)),
      scans_(scans),
      includes_(includes),
      models_(models),
      index_(scans),
      is_wanted_(index_.size()) {
  pair_names();
  for (DefinitionId id = 0; id < index_.size(); ++id) {
    if (files_[index_.file_of(id)].is_named && !index_[id].owner.empty())
      named_classes_.insert(index_[id].owner);
  }
  DefinitionIds releasers = users_of({native::Effect::Release, MayRelease, Wrap, Reallocate});
  const std::vector<std::string>& verbs = models.names().destroying_words;
  append(releasers, index_.mentions_of(index_.words_where([&](std::string_view word) {
    return may_say_any(word, verbs) && native::says_any(word, verbs);
  })));
  may_release_ = index_.callers_closure(std::move(releasers), kAnyDistance);
  DefinitionIds leavers = users_of({Abort});
  append(leavers, index_.mentions_of(Words{"throw", "FATAL", "TORCH_CHECK", "AT_ERROR"}));
  may_leave_ = index_.callers_closure(std::move(leavers), kAnyDistance);
  want_starts(scans);
}

DefinitionIds NativeDemand::users_of(std::initializer_list<native::Effect> effects) const {
  return index_.mentions_of(models_.native().words_for(effects));
}

void NativeDemand::pair_names() {
  const LibraryNames& names = models_.names();
  const auto saying = [&](const std::vector<std::string>& verbs) {
    return index_.words_where([&](std::string_view word) {
      return may_say_any(word, verbs) && !models_.native().tracks(word) && index_.is_called(word);
    });
  };
  std::unordered_map<std::string, std::string_view> by_object;
  for (const std::string_view word : saying(names.destroying_words))
    by_object.emplace(native::object_of_verb(word, names.destroying_words), word);
  by_object.erase("");
  for (const std::string_view word : saying(names.creating_words)) {
    const auto destroyer = by_object.find(native::object_of_verb(word, names.creating_words));
    if (destroyer != by_object.end()) destroyers_.emplace(word, destroyer->second);
  }
}

DefinitionIds NativeDemand::table_fillers(std::span<const ScannedFile> scans) const {
  const Words appenders = models_.native().words_for({Append});
  DefinitionIds fillers;
  for (size_t file = 0; file < scans.size(); ++file) {
    for (const StaticVariable& table : scans[file].scan->statics) {
      if (!may_be_a_table(table)) continue;
      const bool is_map =
          std::ranges::any_of(table.type, [](std::string_view word) { return word.ends_with("map"); });
      const auto may_fill = [&](DefinitionId id) {
        const auto is_called = [&](std::string_view word) { return has_word(index_[id].calls, word); };
        return (index_.file_of(id) == file || is_header_path(scans[file].path->native())) &&
               index_[id].kind == Definition::Kind::Function &&
               (is_map || std::ranges::any_of(appenders, is_called));
      };
      std::ranges::copy_if(index_.mentions_of({&table.name, 1}), std::back_inserter(fillers), may_fill);
    }
  }
  return fillers;
}

// Those of a library anywhere; those of the project only in a file that also destroys.
DefinitionIds NativeDemand::creators_by_name() const {
  DefinitionIds creators;
  for (const auto& [creator, destroyer] : destroyers_) {
    const DefinitionIds destroying = index_.mentions_of({&destroyer, 1});
    for (const DefinitionId id : index_.mentions_of({&creator, 1})) {
      if (index_.definitions_of(creator).empty()) creators.push_back(id);
      for (const DefinitionId other : destroying) {
        if (index_.file_of(other) == index_.file_of(id)) creators.insert(creators.end(), {id, other});
      }
    }
  }
  return creators;
}

void NativeDemand::want_starts(std::span<const ScannedFile> scans) {
  DefinitionIds starts = users_of({Acquire, Retain, Reallocate, Disown});
  append(starts, creators_by_name());
  DefinitionIds elsewhere;
  std::ranges::copy_if(starts, std::back_inserter(elsewhere), [&](DefinitionId id) {
    const DemandedFile& file = files_[index_.file_of(id)];
    return !file.is_named && file.role != Role::Test && index_[id].kind == Definition::Kind::Function;
  });
  may_acquire_elsewhere_ = index_.callers_closure(std::move(elsewhere), kMaxAllocatorDepth);
  for (DefinitionId id = 0; id < index_.size(); ++id) {
    if (may_acquire_elsewhere_[id] && index_[id].kind == Definition::Kind::Function) starts.push_back(id);
  }
  append(starts, users_of({TensorHook}));
  append(starts, index_.mentions_of(Words{models_.names().saved_data.text()}));
  append(starts, table_fillers(scans));
  want_all(starts, [&](DefinitionId id) {
    return files_[index_.file_of(id)].is_named || named_classes_.contains(index_[id].owner);
  });
  // These will most likely be wanted next.
  for (DefinitionId id = 0; id < index_.size(); ++id) {
    const size_t file = index_.file_of(id);
    if (parsed_.contains(file) && files_[file].is_named && !index_[id].owner.empty() && may_release_[id])
      want(id);
  }
}

native::ProjectText NativeDemand::project_text() const {
  const auto count_owners = [this](Symbol name) {
    Words owners;
    for (const DefinitionId id : index_.definitions_of(name.text())) {
      if (owners.size() <= native::kMaxOwners && std::ranges::count(owners, index_[id].owner) == 0)
        owners.push_back(index_[id].owner);
    }
    return owners.size();
  };
  const auto destroyer_of = [this](Symbol name) {
    const auto found = destroyers_.find(name.text());
    return found != destroyers_.end() ? Symbol(found->second) : Symbol();
  };
  return {.is_mentioned = [this](Symbol name) { return index_.is_mentioned(name.text()); },
          .count_owners = count_owners,
          .destroyer_of = destroyer_of};
}

}  // namespace torchleak
