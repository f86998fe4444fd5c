#include "runner/late_probe/redirects.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

#include "runner/late_probe/import_table.h"
#include "runner/late_probe/raw_memory.h"
#include "runner/probe/torch_symbols.h"

namespace torchleak::probe {

// Only their addresses are needed here.
extern "C" {
void probes_alloc_cpu() asm(ALLOC_CPU);
void probes_free_cpu() asm(FREE_CPU);
void probes_out_of_memory() asm(OUT_OF_MEMORY);
void probes_report_usage() asm(REPORT_USAGE);
void probes_older_report_usage() asm(OLDER_REPORT_USAGE);
void probes_report_failure() asm(REPORT_FAILURE);
void probes_older_report_failure() asm(OLDER_REPORT_FAILURE);
}

namespace {

struct Redirect {
  // The start of the file's name.
  std::string_view library;
  std::string_view symbol;
  void* function;
};

struct Change {
  Slot slot;
  void* before = nullptr;
  void* after = nullptr;
};

std::array<Change, 64> changes;
size_t change_count = 0;

// The version script binds each of these names to the probe's own function.
auto all_redirects() {
  constexpr std::string_view kTorch = "libc10";
  constexpr std::string_view kNumpy = "_multiarray_umath";
  const auto redirect = [](std::string_view library, std::string_view symbol, auto* function) {
    return Redirect{library, symbol, reinterpret_cast<void*>(function)};
  };
  return std::array{redirect(kTorch, "free", std::free),
                    redirect(kTorch, "posix_memalign", posix_memalign),
                    redirect(kTorch, FREE_CPU, probes_free_cpu),
                    redirect(kTorch, ALLOC_CPU, probes_alloc_cpu),
                    redirect(kTorch, OUT_OF_MEMORY, probes_out_of_memory),
                    redirect(kTorch, REPORT_USAGE, probes_report_usage),
                    redirect(kTorch, OLDER_REPORT_USAGE, probes_older_report_usage),
                    redirect(kTorch, REPORT_FAILURE, probes_report_failure),
                    redirect(kTorch, OLDER_REPORT_FAILURE, probes_older_report_failure),
                    redirect(kNumpy, "free", std::free),
                    redirect(kNumpy, "realloc", std::realloc),
                    redirect(kNumpy, "calloc", std::calloc),
                    redirect(kNumpy, "malloc", std::malloc),
                    redirect(kNumpy, "PyMem_RawFree", raw_free),
                    redirect(kNumpy, "PyMem_RawRealloc", raw_realloc),
                    redirect(kNumpy, "PyMem_RawCalloc", raw_calloc),
                    redirect(kNumpy, "PyMem_RawMalloc", raw_malloc)};
}

void change(const Slot& slot, void* function) {
  void* before = slot.target();
  if (before != function && change_count < changes.size() && slot.point_to(function))
    changes[change_count++] = {slot, before, function};
}

int redirect_in(dl_phdr_info* library, size_t /*size*/, void* /*state*/) {
  std::string_view name = library->dlpi_name;
  name.remove_prefix(name.rfind('/') + 1);
  for (const Redirect& redirect : all_redirects()) {
    if (!name.starts_with(redirect.library)) continue;
    ImportTable(*library).for_each([&](std::string_view symbol, const Slot& slot) {
      if (symbol == redirect.symbol) change(slot, redirect.function);
    });
  }
  return 0;
}

}  // namespace

void redirect_allocators() { dl_iterate_phdr(redirect_in, nullptr); }

void restore_allocators() {
  while (change_count > 0) {
    // Another tool, such as memray, may have taken the slot since.
    if (const auto& [slot, before, after] = changes[--change_count]; slot.target() == after)
      slot.point_to(before);
  }
}

}  // namespace torchleak::probe
