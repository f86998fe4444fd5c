// The objects that an expression may evaluate to.
#pragma once

#include <algorithm>
#include <array>

#include "analysis/python/machine/timeline.h"

namespace torchleak {

// Empty for an unbound variable. Alternatives past the capacity are lost, and the value says so.
class Value {
 public:
  static constexpr size_t kCapacity = 6;

  Value() = default;
  Value(ObjectId object) { add(object); }  // NOLINT(google-explicit-constructor): one object is a value

  const ObjectId* begin() const { return objects_.data(); }
  const ObjectId* end() const { return objects_.data() + size_; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  bool is_complete() const { return !overflowed_; }
  bool contains(ObjectId object) const { return std::find(begin(), end(), object) != end(); }
  ObjectId first() const { return objects_[0]; }
  // Nothing if there are alternatives.
  ObjectId only() const { return size_ == 1 && !overflowed_ ? objects_[0] : ObjectId(); }

  void add(ObjectId object) {
    if (!object || contains(object)) return;
    if (size_ == kCapacity) {
      overflowed_ = true;
    } else {
      objects_[size_++] = object;
    }
  }
  void add(const Value& other) {
    overflowed_ |= other.overflowed_;
    for (const ObjectId object : other) add(object);
  }
  template <typename Predicate>
  Value where(Predicate keep) const {
    Value kept;
    kept.overflowed_ = overflowed_;
    for (const ObjectId object : *this) {
      if (keep(object)) kept.add(object);
    }
    return kept;
  }
  bool operator==(const Value&) const = default;

 private:
  std::array<ObjectId, kCapacity> objects_;
  uint8_t size_ = 0;
  bool overflowed_ = false;
};

}  // namespace torchleak
