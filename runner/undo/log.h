// What the undo log's wrappers of libc share. They allocate nothing, since signal handlers open files too.
#pragma once

#include <dlfcn.h>

#include <array>
#include <atomic>
#include <climits>
#include <cstdio>

#define TORCHLEAK_WRAPPER extern "C" __attribute__((visibility("default")))
// The function that a wrapper stands in front of.
#define TORCHLEAK_NEXT(name) torchleak::undo::next<name>(#name)
// NOLINTBEGIN(bugprone-macro-parentheses)
#define TORCHLEAK_WRAP(result, name, parameters, before, ...) \
  TORCHLEAK_WRAPPER result name parameters {                  \
    before;                                                   \
    return TORCHLEAK_NEXT(name)(__VA_ARGS__);                 \
  }
// NOLINTEND(bugprone-macro-parentheses)

namespace torchleak::undo {

using Name = const char*;

template <auto Wrapper>
auto next(const char* name) {
  static constinit std::atomic<void*> function = nullptr;
  if (function == nullptr) function = dlsym(RTLD_NEXT, name);
  return reinterpret_cast<decltype(Wrapper)>(function.load());
}

// Empty if the text does not fit.
class Path {
 public:
  Path() { text_[0] = '\0'; }
  template <typename... Values>
  explicit Path(const char* format, Values... values) {
    if (std::snprintf(text_.data(), text_.size(), format, values...) >= PATH_MAX) text_[0] = '\0';
  }

  char* data() { return text_.data(); }
  const char* c_str() const { return text_.data(); }
  bool empty() const { return text_[0] == '\0'; }

 private:
  std::array<char, PATH_MAX> text_;
};

// While one lives, this thread's calls are the undo log's own. It leaves `errno` as it was.
class Entry {
 public:
  Entry();
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;
  ~Entry();

  // False inside another entry, and where there is no undo log.
  explicit operator bool() const { return is_open_; }

 private:
  int error_;
  bool is_open_;
};

const char* log_folder();

}  // namespace torchleak::undo
