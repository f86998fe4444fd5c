// The interpreter's functions that the probe calls. The agent supplies them, so the probe links no Python.
#pragma once

#include <cstddef>

namespace torchleak::probe {

// The agent's probe.py mirrors it.
struct PythonApi {
  int (*add_pending_call)(int (*function)(void*), void* argument) = nullptr;
  void* (*call)(void* callable, void* arguments) = nullptr;
  void (*release)(void* object) = nullptr;
  void (*clear_error)() = nullptr;
  int (*holds_gil)() = nullptr;
  int (*take_gil)() = nullptr;
  void (*give_back_gil)(int state) = nullptr;
  ptrdiff_t (*list_size)(void* list) = nullptr;
  void* (*list_item)(void* list, ptrdiff_t index) = nullptr;
  int (*list_append)(void* list, void* item) = nullptr;
  void* (*type_of)(void* object) = nullptr;
  int (*is_subtype)(void* type, void* base) = nullptr;

  // `function` may be null. An error is left set, and gives -1, as a pending call must.
  int call_back(void* function) const {
    if (function == nullptr) return 0;
    void* result = call(function, nullptr);
    release(result);
    return result == nullptr ? -1 : 0;
  }
};

inline PythonApi python;

}  // namespace torchleak::probe
