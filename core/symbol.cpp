#include "core/symbol.h"

#include <array>
#include <mutex>
#include <unordered_set>

namespace torchleak {
namespace {

struct TextHash {
  using is_transparent = void;
  size_t operator()(std::string_view text) const { return std::hash<std::string_view>()(text); }
};

struct Shard {
  std::mutex mutex;
  std::unordered_set<std::string, TextHash, std::equal_to<>> texts;
};

}  // namespace

Symbol::Symbol(std::string_view text) {
  if (text.empty()) return;
  static std::array<Shard, 64> shards;
  Shard& shard = shards[TextHash()(text) % shards.size()];
  const std::scoped_lock lock(shard.mutex);
  const auto found = shard.texts.find(text);
  text_ = found != shard.texts.end() ? &*found : &*shard.texts.emplace(text).first;
}

Symbol qualify(Symbol prefix, Symbol name) {
  if (prefix.empty()) return name;
  std::string text(prefix.text());
  return Symbol(text.append(".").append(name.text()));
}

}  // namespace torchleak
