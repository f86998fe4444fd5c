// A finding as the runner sees it: something to watch for in the running program.
#pragma once

#include <string>
#include <vector>

#include "core/finding.h"
#include "runner/trace/source_line.h"

namespace torchleak::runner {

// As in Python's `ast`: the column counts bytes from 0.
struct SyntaxPosition {
  uint32_t line = 0;
  uint32_t column = 0;
};

struct Span {
  std::string path;
  SyntaxPosition start;
  SyntaxPosition end;

  SourceLine first_line() const { return {path, start.line}; }
};

struct Claim {
  size_t number = 0;
  Severity severity = Severity::Note;
  Impact impact = Impact::Bounded;
  Span place;
  HolderKind holder = HolderKind::None;
  // Where the holder gets what it keeps.
  Span site;
  // The calls among the steps of its trace. A flagged helper may run without them, for another caller.
  std::vector<Span> calls;
  // Where each step starts. One may be the loop that repeats it.
  std::vector<SourceLine> trace;
  // The flagged code.
  std::string text;

  bool is_native() const { return is_native_path(place.path); }
  bool is_about_cuda() const {
    return holder == HolderKind::CudaMemory || holder == HolderKind::CudaHandle || is_about_a_free();
  }
  bool is_about_a_free() const { return holder == HolderKind::PendingFree; }
  // The descriptors of cuBLAS and cuDNN are blocks of the heap, which CUPTI does not see.
  bool is_tied_by_heap() const { return holder == HolderKind::HeapBlock || holder == HolderKind::CudaHandle; }
};

}  // namespace torchleak::runner
