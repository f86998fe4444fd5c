// What a check reports: a leak, the path that retains it, and its fix.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/source.h"

namespace torchleak {

enum class Severity : uint8_t { Note, Warning, Error };
enum class Impact : uint8_t { Bounded, GraphOnly, UntilGc, Unbounded };
enum class Applicability : uint8_t { Manual, Unsafe, Safe };

// What keeps a finding's memory, which tells a run what to measure.
enum class HolderKind : uint8_t {
  // Nothing that a run can tell from other holders.
  None,
  // The variable, attribute or container that the flagged code stores into.
  Slot,
  // The same, or the one to which its statement assigns the flagged value.
  Result,
  // The callable that the flagged code defines, stores or registers.
  Callback,
  // A backward hook, and the gradients that torch keeps for it.
  GradientHook,
  // The hooks that the flagged call adds, however little each keeps.
  HookTable,
  // The exception that the flagged code stores, or that is being handled while it runs.
  Exception,
  // The graph that the flagged call builds.
  Graph,
  // The `.grad` of each leaf that the flagged backward pass reaches.
  LeafGradients,
  // The gradient that the flagged statement returns.
  ReturnedGradient,
  // The storage of a parameter that the flagged call saves for backward.
  SavedWeight,
  // What native code acquires.
  HeapBlock,
  CudaMemory,
  CudaHandle,
  // A stream on which the flagged free waits.
  PendingFree,
};

inline constexpr std::array<std::string_view, 3> kSeverityNames{"note", "warning", "error"};

std::optional<Severity> severity_named(std::string_view name);
std::string_view name_of(Severity severity);
std::string_view name_of(Impact impact);
std::string_view name_of(Applicability applicability);
std::string_view name_of(HolderKind kind);

// The source outlives every location in it.
struct Location {
  const Source* source = nullptr;
  Range range;

  bool operator==(const Location&) const = default;
};

// By path, then by position.
bool comes_before(const Location& left, const Location& right);

struct TraceStep {
  Location location;
  std::string message;
};

struct Edit {
  Location location;
  std::string text;

  bool operator==(const Edit&) const = default;
};

struct Fix {
  std::string description;
  Applicability applicability = Applicability::Manual;
  std::vector<Edit> edits;
};

struct Holder {
  HolderKind kind = HolderKind::None;
  // Where it gets what it keeps. That is the finding's own location, unless the check names another.
  Location site;
};

inline constexpr size_t kMaxTraceSteps = 8;

struct Finding {
  std::string_view rule;
  Severity severity = Severity::Note;
  Impact impact = Impact::Bounded;
  Location location;
  Holder holder;
  std::string message;
  std::vector<TraceStep> trace;
  Fix fix;
  // Every file with a part in the leak, callers that the trace leaves out included.
  std::vector<const Source*> contributors;
  std::string fingerprint;
};

// A place that was only partly understood.
struct Diagnostic {
  uint32_t offset = 0;
  std::string message;
};

template <typename Stream, typename Record>
  requires std::is_same_v<const Record, const Diagnostic>
void fields(Stream& stream, Record& it) {
  stream(it.offset, it.message);
}

}  // namespace torchleak
