#include "runner/probe/python_frames.h"

#include <array>
#include <atomic>
#include <cstring>

#include "runner/probe/block_table.h"
#include "runner/probe/field.h"
#include "runner/probe/lock.h"

namespace torchleak::probe {
namespace {

constexpr int kMaxDepth = 256;
constexpr size_t kMaxFiles = 4096;
using Name = std::array<char, 1024>;

struct File {
  Name name;
  Owner owner;
};

// The length and Python's hash, if it has one yet, are kept too: a freed string's address can be given to
// another.
struct KnownString {
  const void* text;
  ptrdiff_t length;
  int64_t hash;
  uint32_t file;
};

FrameLayout layout;
std::atomic<bool> is_reading = false;
std::array<File, 64> folders;
size_t folder_count = 0;
std::array<File, kMaxFiles> files;
uint32_t file_count = 0;
std::array<KnownString, kMaxFiles> known_strings;

// Python's own encoder allocates.
Name utf8_of(const void* text, ptrdiff_t length) {
  Name name{};
  size_t size = 0;
  for (ptrdiff_t index = 0; index < length && size + 5 < name.size(); ++index) {
    const uint32_t point = layout.character_of(text, index);
    const unsigned tail = (point >= 0x80 ? 1 : 0) + (point >= 0x800 ? 1 : 0) + (point >= 0x10000 ? 1 : 0);
    name[size++] = static_cast<char>(tail == 0 ? point : (0xFF80U >> tail) | (point >> (6 * tail)));
    for (unsigned left = tail; left > 0; --left)
      name[size++] = static_cast<char>(0x80U | ((point >> (6 * (left - 1))) & 0x3FU));
  }
  return name;
}

Owner owner_of(const Name& name) {
  for (size_t index = 0; index < folder_count; ++index) {
    const char* prefix = folders[index].name.data();
    if (std::strncmp(name.data(), prefix, std::strlen(prefix)) == 0) return folders[index].owner;
  }
  return Owner::User;
}

uint32_t number_of(const Name& name) {
  const Owner owner = owner_of(name);
  if (owner == Owner::Runtime) return 0;
  for (uint32_t file = 1; file <= file_count; ++file) {
    if (std::strcmp(files[file].name.data(), name.data()) == 0) return file;
  }
  if (file_count + 1 == kMaxFiles) return 0;
  files[++file_count] = {name, owner};
  return file_count;
}

uint32_t file_of(const char* code) {
  const char* text = field(code, layout.code_to_file);
  const ptrdiff_t length = layout.length_of(text);
  // It follows the type and the length.
  const auto hash = field<int64_t>(text, layout.object_to_type + static_cast<int64_t>(2 * sizeof(void*)));
  const Lock lock;
  KnownString& known = known_strings[scatter(reinterpret_cast<uint64_t>(text)) % known_strings.size()];
  if (known.text != text || known.length != length || known.hash != hash)
    known = {text, length, hash, number_of(utf8_of(text, length))};
  return known.file;
}

// -1 if the frame has not begun.
int offset_in(const char* frame, const char* code) {
  int64_t offset = field<int32_t>(frame, layout.frame_to_instruction) * layout.instruction_size;
  if (layout.instruction_size == 0) {
    offset = field(frame, layout.frame_to_instruction) - (code + layout.code_to_instructions);
    const auto units = field<int64_t>(code, layout.object_to_type + static_cast<int64_t>(sizeof(void*)));
    if (offset >= 2 * units) offset = -1;
  }
  return offset < 0 ? -1 : static_cast<int>(offset);
}

uint32_t line_of(const char* frame, const char* code) {
  const int line = layout.line_of(code, offset_in(frame, code));
  return line < 0 ? 0 : static_cast<uint32_t>(line);
}

const char* innermost_frame() {
  const char* state = layout.thread_state();
  if (state != nullptr && layout.state_to_c_frame >= 0) state = field(state, layout.state_to_c_frame);
  return state == nullptr ? nullptr : field(state, layout.to_frame);
}

// Null for the frames that the interpreter keeps for itself.
const char* code_of(const char* frame) {
  const char* code = field(frame, layout.frame_to_code);
  // From Python 3.14 on, the low bits are a tag.
  code -= reinterpret_cast<uintptr_t>(code) % sizeof(void*);
  return code != nullptr && field(code, layout.object_to_type) == layout.code_type ? code : nullptr;
}

uint64_t hash_of_expression(const char* code, int offset) {
  std::array<int, 4> location{offset};
  auto& [line, column, end_line, end_column] = location;
  if (layout.location_of != nullptr) layout.location_of(code, offset, &line, &column, &end_line, &end_column);
  uint64_t hash = 0;
  for (const int part : location) hash = mixed(hash, static_cast<uint32_t>(part));
  return hash;
}

// The file is part of it, because a freed code object's address can be given to another.
template <typename Position>
uint64_t hash_of_frames(Position position) {
  uint64_t hash = 0;
  const char* frame = is_reading ? innermost_frame() : nullptr;
  for (int depth = 0; frame != nullptr && depth < kMaxDepth; ++depth) {
    if (const char* code = code_of(frame)) {
      hash = mixed(mixed(hash, reinterpret_cast<uint64_t>(code)), field<uint64_t>(code, layout.code_to_file));
      hash = mixed(hash, position(code, offset_in(frame, code)));
    }
    frame = field(frame, layout.frame_to_previous);
  }
  return hash;
}

}  // namespace

void add_folder(const char* prefix, Owner owner) {
  if (folder_count == folders.size()) return;
  File& folder = folders[folder_count++];
  std::strncpy(folder.name.data(), prefix, folder.name.size() - 1);
  folder.owner = owner;
}

void read_frames_with(const FrameLayout* given) {
  if (given != nullptr) {
    layout = *given;
    // Files that an earlier measurement saw may be gone.
    const Lock lock;
    known_strings.fill({});
  }
  is_reading = given != nullptr;
}

PythonPlace python_place() {
  PythonPlace place;
  const char* frame = is_reading ? innermost_frame() : nullptr;
  for (int depth = 0; frame != nullptr && depth < kMaxDepth && place.own.file == 0; ++depth) {
    const char* code = code_of(frame);
    const uint32_t file = code == nullptr ? 0 : file_of(code);
    const bool is_own = file != 0 && files[file].owner == Owner::User;
    const bool is_wanted = is_own || (file != 0 && place.inner.file == 0);
    // From Python 3.13 on, a constructor's call has a frame without lines around it.
    if (const uint32_t line = is_wanted ? line_of(frame, code) : 0; line != 0) {
      if (is_own) place.own = {file, line};
      if (place.inner.file == 0) place.inner = {file, line};
    }
    frame = field(frame, layout.frame_to_previous);
  }
  return place;
}

uint64_t hash_of_instructions() {
  return hash_of_frames([](const char*, int offset) { return static_cast<uint32_t>(offset); });
}

uint64_t hash_of_expressions() { return hash_of_frames(hash_of_expression); }

RuntimeCalls runtime_calls() {
  std::array<const char*, kMaxDepth> frames{};
  size_t depth = 0;
  for (const char* frame = is_reading ? innermost_frame() : nullptr;
       frame != nullptr && depth < frames.size(); frame = field(frame, layout.frame_to_previous)) {
    if (code_of(frame) != nullptr) frames[depth++] = frame;
  }
  RuntimeCalls calls{};
  size_t count = 0;
  RuntimeCall next;
  for (bool is_outside = false; depth > 0 && count < calls.size();) {
    const char* frame = frames[--depth];
    const char* code = code_of(frame);
    const uint32_t file = file_of(code);
    next.hash = mixed(next.hash, reinterpret_cast<uint64_t>(code)) | 1U;
    if (file == 0 && is_outside) calls[count++] = next;
    is_outside = file != 0;
    next.hash = mixed(next.hash, hash_of_expression(code, offset_in(frame, code)));
    next.is_from_user = is_outside && files[file].owner == Owner::User;
    const bool has_own = next.line.file != 0 && files[next.line.file].owner == Owner::User;
    if (next.is_from_user || (is_outside && !has_own)) next.line = {file, line_of(frame, code)};
  }
  return calls;
}

const char* file_name(uint32_t file) { return files[file < kMaxFiles ? file : 0].name.data(); }

}  // namespace torchleak::probe
