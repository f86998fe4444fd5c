// Reads the calling thread's Python stack without the GIL, which an allocator cannot take without risking a
// deadlock. The thread is inside a call, so its own frames stand still.
#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>

namespace torchleak::probe {

// Found by the agent's frame_layout.py, so one binary serves every Python.
struct FrameLayout {
  const char* (*thread_state)() = nullptr;
  int (*line_of)(const void* code, int offset) = nullptr;
  // Null before Python 3.11.
  int (*location_of)(const void* code, int offset, int* line, int* column, int* end_line,
                     int* end_column) = nullptr;
  ptrdiff_t (*length_of)(const void* text) = nullptr;
  uint32_t (*character_of)(const void* text, ptrdiff_t index) = nullptr;
  const void* code_type = nullptr;
  // The rest are offsets in bytes. This one is -1 if the thread state points to the frame directly.
  int64_t state_to_c_frame = -1;
  int64_t to_frame = 0;
  int64_t frame_to_previous = 0;
  int64_t frame_to_code = 0;
  int64_t frame_to_instruction = 0;
  int64_t object_to_type = 0;
  int64_t code_to_file = 0;
  // Where a code object's instructions start, if the frame points into them.
  int64_t code_to_instructions = 0;
  // If the frame holds an index instead: the bytes that it counts in.
  int64_t instruction_size = 0;
};

// Files are numbered from 1; 0 is no file.
struct PythonLine {
  uint32_t file = 0;
  uint32_t line = 0;

  auto operator<=>(const PythonLine&) const = default;
};

struct PythonPlace {
  // The innermost line outside torch and the standard library.
  PythonLine inner;
  // The innermost line outside every installed package.
  PythonLine own;

  auto operator<=>(const PythonPlace&) const = default;
};

// A call from other code into torch or the standard library.
struct RuntimeCall {
  // Of the frames outside it, and of the function that is called.
  uint64_t hash = 0;
  // The user's own line that led to it, or else a library's.
  PythonLine line;
  bool is_from_user = false;
};

// The outermost first, and then zeros.
using RuntimeCalls = std::array<RuntimeCall, 8>;

enum class Owner : uint8_t { User, Library, Runtime };

// The first folder that a file lies under decides. Call it before `read_frames_with`.
void add_folder(const char* prefix, Owner owner);
// Null stops the reading, as the interpreter's shutdown requires.
void read_frames_with(const FrameLayout* layout);
PythonPlace python_place();
// Those that are running. It is as slow as `hash_of_expressions`.
RuntimeCalls runtime_calls();
// A quick hash of where each frame stands; 0 without frames. It changes as Python specializes the code.
uint64_t hash_of_instructions();
// A slow hash of the expression that each frame is in, which does not.
uint64_t hash_of_expressions();
const char* file_name(uint32_t file);

}  // namespace torchleak::probe
