#include "core/symbol.h"

#include <array>
#include <deque>
#include <mutex>
#include <utility>
#include <vector>

#include "core/digest.h"

namespace torchleak {
namespace {

// Open addressing with the hashes at hand, since a large project has too many names for the processor's
// cache.
class Shard {
 public:
  const std::string* intern(std::string_view text, size_t hash) {
    const std::scoped_lock lock(mutex_);
    if (2 * texts_.size() >= slots_.size()) {
      for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
        if (slot.text != nullptr) slot_for(*slot.text, slot.hash) = slot;
      }
    }
    Slot& slot = slot_for(text, hash);
    if (slot.text == nullptr) slot = {hash, &texts_.emplace_back(text)};
    return slot.text;
  }

 private:
  struct Slot {
    size_t hash = 0;
    const std::string* text = nullptr;
  };

  Slot& slot_for(std::string_view text, size_t hash) {
    for (size_t place = hash;; ++place) {
      Slot& slot = slots_[place & (slots_.size() - 1)];
      if (slot.text == nullptr || (slot.hash == hash && *slot.text == text)) return slot;
    }
  }

  std::mutex mutex_;
  std::vector<Slot> slots_ = std::vector<Slot>(256);
  std::deque<std::string> texts_;
};

// Each thread remembers its recent answers, and so seldom takes a lock.
constexpr size_t kRecentCount = 4096;

}  // namespace

Symbol::Symbol(std::string_view text) {
  if (text.empty()) return;
  // Never destroyed: that would only delay the exit.
  static auto& shards = *new std::array<Shard, 64>;
  thread_local std::array<std::pair<size_t, const std::string*>, kRecentCount> recent{};
  const size_t hash = std::hash<std::string_view>()(text);
  auto& [known_hash, known] = recent[hash % kRecentCount];
  if (known_hash != hash || known == nullptr || *known != text) {
    known = shards[(hash >> 24U) % shards.size()].intern(text, hash);
    known_hash = hash;
  }
  text_ = known;
}

Symbol qualify(Symbol prefix, Symbol name) {
  if (prefix.empty()) return name;
  thread_local std::array<std::array<Symbol, 3>, kRecentCount> recent{};
  auto& [known_prefix, known_name, whole] = recent[digest_of(prefix.hash(), name.hash()) % kRecentCount];
  if (known_prefix != prefix || known_name != name) {
    whole = Symbol(std::string(prefix.text()).append(".").append(name.text()));
    known_prefix = prefix;
    known_name = name;
  }
  return whole;
}

}  // namespace torchleak
