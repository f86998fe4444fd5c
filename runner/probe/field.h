// Reads a member of another library's object, by its offset.
#pragma once

#include <cstdint>
#include <cstring>

namespace torchleak::probe {

template <typename Value = const char*>
Value field(const char* object, int64_t offset) {
  Value value;
  std::memcpy(static_cast<void*>(&value), object + offset, sizeof(Value));
  return value;
}

}  // namespace torchleak::probe
