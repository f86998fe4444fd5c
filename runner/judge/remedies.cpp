#include "runner/judge/remedies.h"

#include <fmt/core.h>

#include "runner/judge/advice.h"

namespace torchleak::runner {
namespace {

constexpr std::string_view kDetach =
    "Keep `.item()` or `.detach()` of each result, or compute it under `torch.no_grad()`: a result keeps its "
    "whole graph.";

// "`history`", for the chain `history[*] → graph`.
std::string growing_container(const Causes& causes) {
  if (causes.holders.empty()) return "what holds it";
  const std::string& text = causes.holders.front().chain.text;
  return fmt::format("`{}`", text.substr(0, std::min(text.find("[*]"), text.find(" → graph"))));
}

std::string for_kept_objects(const Process& process) {
  const std::string holder = growing_container(process.causes);
  if (process.trace->worker_of)
    return fmt::format(
        "Each worker fills a copy of its own. Give {} a limit, or keep nothing from one `__getitem__` to the "
        "next.",
        holder);
  if (process.stretch && process.stretch->test.empty())
    return fmt::format("Reduce each result to what is needed before it goes into {}, or write it out.",
                       holder);
  return fmt::format("Take entries out of {} once they have been used, or give it a limit.", holder);
}

std::string for_tensors(const Process& process) {
  const std::vector<GrowingHolder>& holders = process.causes.holders;
  const Amounts held = holders.empty() ? Amounts{} : holders.front().per_step;
  if (held.nodes > 0 || (holders.empty() && process.growth.nodes > 0)) return std::string(kDetach);
  if (2 * held.oversized > held.bytes)
    return "Keep `.item()` or `.clone()` of each tensor: it is a small view of a large tensor, and keeps all "
           "of that alive.";
  return for_kept_objects(process);
}

}  // namespace

std::string remedy_for(const Process& process) {
  const std::optional<Memory> memory = process.growth.leader();
  if (!memory) return "";
  if (process.trace->child_name)
    return "Look for what this process keeps from one task to the next. Until that is found, restart it now "
           "and then, as `maxtasksperchild` does for a `multiprocessing.Pool`.";
  const bool has_holder = !process.causes.holders.empty();
  if (has_holder && process.causes.holders.front().advice) return process.causes.holders.front().advice->text;
  switch (*memory) {
    case Memory::Tensors: return for_tensors(process);
    case Memory::Graph:
      if (process.growth.nodes > process.growth.hooks) return std::string(kDetach);
      return "Register each hook once, or call `remove()` on its handle when it has done its work.";
    case Memory::Garbage:
      return "Break the reference cycle, with a `weakref` or by clearing one of its references after use.";
    case Memory::PendingFrees:
      return "The pool cannot reuse a block until its free has run. Free it on the stream that allocated it, "
             "or make that stream wait.";
    case Memory::Rest:
      return "Look for `mmap`, or a library with an allocator of its own. In a DataLoader worker, reading a "
             "large list of Python objects copies its pages: keep such data in an array or a tensor.";
    default: break;
  }
  if (has_holder || memory == Memory::PythonObjects) return for_kept_objects(process);
  if (memory == Memory::Heap && process.causes.lines.empty())
    return "Run with --native to find the library that allocates it. Common causes are a cache that grows "
           "with each new input shape, and a profiler without a `schedule`.";
  if (memory == Memory::GpuHandles) return "Destroy each handle after use, or make it once and reuse it.";
  return "Free each block after use. If it is a library's cache, give that a limit, or use fewer shapes.";
}

}  // namespace torchleak::runner
