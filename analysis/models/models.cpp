#include "analysis/models/models.h"

#include <fnmatch.h>

#include <algorithm>
#include <mutex>

#include "core/digest.h"

namespace torchleak {
namespace {

bool matches(const std::string& pattern, Symbol name) {
  return fnmatch(pattern.c_str(), std::string(name.text()).c_str(), 0) == 0;
}

template <typename Members>
const Api* member(const Members& members, Symbol name, std::optional<Receiver> receiver) {
  const auto found = members.find(name);
  if (found == members.end()) return nullptr;
  const Api* best = nullptr;
  for (const Api* api : found->second) {
    const bool fits = receiver ? api->receiver == *receiver : !api->needs_known_receiver;
    if (fits && (best == nullptr || api->receiver <= best->receiver)) best = api;
  }
  return best;
}

template <typename Key, typename Entry>
std::span<const Entry> entries(const std::unordered_map<Key, std::vector<Entry>>& table, Key key) {
  const auto found = table.find(key);
  return found != table.end() ? std::span(found->second) : std::span<const Entry>();
}

}  // namespace

size_t Api::position_of(Symbol option) const {
  const auto found = std::ranges::find(positions, option, &std::pair<Symbol, size_t>::first);
  return found != positions.end() ? found->second : SIZE_MAX;
}

Models::Models(TorchVersion version) : version_(version) {
  for (const EmbeddedFile& file : builtin_model_files()) add(file.stem, file.text);
}

// Every run asks for the same few names, and threads would queue for the lock.
const Api* Models::function(Symbol name) const {
  thread_local std::array<std::tuple<uint64_t, Symbol, const Api*>, 2048> recent{};
  auto& [edition, known, api] = recent[digest_of(name.hash()) % recent.size()];
  if (edition != edition_ || known != name)
    std::tie(edition, known, api) = std::tuple(edition_, name, look_up(name));
  return api;
}

const Api* Models::look_up(Symbol name) const {
  if (const auto found = functions_.find(name); found != functions_.end()) return found->second;
  {
    const std::shared_lock lock(matched_mutex_);
    if (const auto found = matched_.find(name); found != matched_.end()) return found->second;
  }
  const Api* api = exact_function(name);
  if (api == nullptr) {
    const auto found =
        std::ranges::find_if(patterns_, [&](const auto& entry) { return matches(entry.first, name); });
    if (found != patterns_.end()) api = found->second;
  }
  const std::scoped_lock lock(matched_mutex_);
  return matched_[name] = api;
}

template <typename Entry>
const Entry* Models::find_exported(const std::unordered_map<Symbol, const Entry*>& table, Symbol name) const {
  if (const auto found = table.find(name); found != table.end()) return found->second;
  const size_t dot = name.text().rfind('.');
  if (dot == std::string_view::npos || !is_library(name)) return nullptr;
  const std::string module(name.text().substr(0, dot));
  for (const auto& [pattern, package] : reexports_) {
    if (fnmatch(pattern.c_str(), module.c_str(), 0) != 0) continue;
    const auto found = table.find(qualify(package, Symbol(name.text().substr(dot + 1))));
    if (found != table.end()) return found->second;
  }
  return nullptr;
}

const Api* Models::exact_function(Symbol name) const { return find_exported(functions_, name); }

const Keeper* Models::keeper(Symbol name) const {
  // Every call of a library asks, and the search of the reexports is slow.
  const bool may_be_one = keeper_words_.contains(name.text().substr(name.text().rfind('.') + 1));
  return may_be_one ? find_exported(keeper_makers_, name) : nullptr;
}

const Keeper* Models::keeper_of_arguments(Symbol method) const {
  const auto found = std::ranges::find_if(keepers_, [&](const Keeper& it) {
    return it.keeps == Keeps::Arguments && std::ranges::count(it.methods, method) > 0;
  });
  return found != keepers_.end() ? &*found : nullptr;
}

const Api* Models::method(Symbol name, std::optional<Receiver> receiver) const {
  return member(methods_, name, receiver);
}

const Api* Models::attribute(Symbol name, std::optional<Receiver> receiver) const {
  return member(attributes_, name, receiver);
}

std::span<const LivenessModel> Models::function_liveness(Symbol name) const {
  return entries(function_liveness_, name);
}

std::span<const LivenessModel> Models::member_liveness(Symbol name) const {
  return entries(member_liveness_, name);
}

std::span<const Symbol> Models::liveness_words(LivenessEffect effect) const {
  return entries(liveness_words_, effect);
}

const Callback* Models::callback(Symbol base_class, Symbol method) const {
  const auto found = callbacks_.find(method);
  if (found == callbacks_.end()) return nullptr;
  for (const Callback& callback : found->second) {
    const auto names_the_base = [&](const std::string& base) { return matches(base, base_class); };
    if (std::ranges::any_of(callback.bases, names_the_base)) return &callback;
  }
  return nullptr;
}

}  // namespace torchleak
