// Sets a variable until the end of the block.
#pragma once

#include <type_traits>

namespace torchleak {

template <typename Type>
class [[nodiscard]] ScopedValue {
 public:
  ScopedValue(Type& variable, std::type_identity_t<Type> value) : variable_(variable), saved_(variable) {
    variable_ = value;
  }
  ScopedValue(const ScopedValue&) = delete;
  ScopedValue& operator=(const ScopedValue&) = delete;
  ~ScopedValue() { variable_ = saved_; }

 private:
  Type& variable_;
  Type saved_;
};

}  // namespace torchleak
