// Typed indices and flag sets.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>

namespace torchleak {

// An index into one kind of table. A default-made id refers to nothing and is false.
template <typename Tag>
class Id {
 public:
  constexpr Id() = default;
  constexpr explicit Id(size_t index) : index_(static_cast<uint32_t>(index)) {}

  constexpr uint32_t index() const { return index_; }
  constexpr explicit operator bool() const { return index_ != UINT32_MAX; }
  constexpr auto operator<=>(const Id&) const = default;

 private:
  uint32_t index_ = UINT32_MAX;
};

// A set of the enumerators of `Flag`, which has at most 64.
template <typename Flag>
class Flags {
 public:
  constexpr Flags() = default;
  constexpr Flags(std::initializer_list<Flag> flags) {
    for (const Flag flag : flags) add(flag);
  }

  constexpr bool has(Flag flag) const { return (bits_ & bit(flag)) != 0; }
  constexpr bool has_any(Flags other) const { return (bits_ & other.bits_) != 0; }
  constexpr uint64_t bits() const { return bits_; }
  constexpr bool operator==(const Flags&) const = default;
  constexpr void add(Flag flag) { bits_ |= bit(flag); }
  constexpr void add(Flags other) { bits_ |= other.bits_; }
  constexpr void remove(Flag flag) { bits_ &= ~bit(flag); }
  constexpr Flags only(Flags other) const {
    other.bits_ &= bits_;
    return other;
  }

 private:
  static constexpr uint64_t bit(Flag flag) { return uint64_t{1} << static_cast<unsigned>(flag); }
  uint64_t bits_ = 0;
};

}  // namespace torchleak

template <typename Tag>
struct std::hash<torchleak::Id<Tag>> {
  size_t operator()(torchleak::Id<Tag> id) const noexcept { return id.index(); }
};
