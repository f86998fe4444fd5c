// Reads torch's objects without its headers. The agent's peak/tensor_layout.py finds the offsets.
#pragma once

#include <cstdint>

#include "runner/probe/field.h"

namespace torchleak::probe {

struct TensorLayout {
  const char* (*name_of)(const void* record) = nullptr;
  bool (*requires_gradient)(const void* tensor) = nullptr;
  bool (*is_recording_graph)() = nullptr;
  // Offsets in bytes.
  int64_t object_to_tensor = 0;
  int64_t tensor_to_storage = 0;
  int64_t storage_to_data = 0;
  int64_t record_to_inputs = 0;
  int64_t list_to_items = 0;
  // Of a c10::IValue, which is a pointer and then its tag.
  int64_t tensor_tag = 0;
  int64_t list_tag = 0;

  // 0 for a tensor without memory of its own, such as a sparse one.
  uint64_t address_of(const char* tensor) const {
    const char* storage = field(tensor, tensor_to_storage);
    return storage == nullptr ? 0 : field<uint64_t>(storage, storage_to_data);
  }

  // Calls `visit` with each c10::TensorImpl among the inputs of an at::RecordFunction.
  void for_each_input(const char* record, const auto& visit) const {
    const char* first = field(record, record_to_inputs);
    const char* end = first + kValueSize * field<int64_t>(record, record_to_inputs + kWord);
    for (const char* value = first; value != end; value += kValueSize) {
      if (tag_of(value) == tensor_tag) visit(field(value, 0));
      if (tag_of(value) != list_tag) continue;
      const char* list = field(value, 0);
      const char* last = field(list, list_to_items + kWord);
      for (const char* item = field(list, list_to_items); item != last; item += kValueSize) {
        if (tag_of(item) == tensor_tag) visit(field(item, 0));
      }
    }
  }

 private:
  static constexpr int64_t kWord = sizeof(void*);
  static constexpr int64_t kValueSize = 2 * kWord;

  static int64_t tag_of(const char* value) { return field<uint32_t>(value, kWord); }
};

}  // namespace torchleak::probe
