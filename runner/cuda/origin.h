// Tells who made a CUDA call, from the calling thread's native and Python stacks.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "runner/probe/python_frames.h"

namespace torchleak::cuda {

// Memory first, then handles.
enum class Kind : uint8_t {
  Device,
  Managed,
  Pinned,
  Registered,
  Ordered,
  Virtual,
  Event,
  Stream,
  Graph,
  ExecutableGraph,
  Pool,
  Array,
  Texture,
};

inline bool is_memory(Kind kind) { return kind < Kind::Event; }

struct Origin {
  Kind kind = Kind::Device;
  // Made by torch itself, which caches what it gets, and not by an extension or another library.
  bool is_torch = false;
  probe::PythonPlace python;
  // Addresses inside the calls, innermost first, without those of CUDA, torch and the interpreter.
  std::vector<uint64_t> stack;

  auto operator<=>(const Origin&) const = default;
};

struct CodePlace {
  std::string library;
  uint64_t offset = 0;
};

// It asks the dynamic loader, so no lock may be held.
Origin origin_of_call(Kind kind);
// For an address in an origin's stack.
CodePlace place_of(uint64_t address);
// The executable and its libraries, by path.
std::set<std::string> loaded_libraries();

}  // namespace torchleak::cuda
