// Stands in front of dlsym, to free CUPTI for a profiler that finds its functions at run time, as Proton and
// ctypes do. Every lookup then goes on to the real dlsym, unchanged.
#include <dlfcn.h>

#include <atomic>

#include "runner/probe/cupti_loan.h"

// dlsym reads its caller from the return address, for RTLD_NEXT and RTLD_DEFAULT. So it must be jumped to,
// which C++ cannot promise.
#if defined(__x86_64__)
#define DLSYM_VERSION "GLIBC_2.2.5"
#define DLSYM_BODY                               \
  "endbr64\n"                                    \
  "sub $24, %rsp\n .cfi_adjust_cfa_offset 24\n"  \
  "mov %rdi, (%rsp)\n mov %rsi, 8(%rsp)\n"       \
  "call torchleak_before_lookup\n"               \
  "mov (%rsp), %rdi\n mov 8(%rsp), %rsi\n"       \
  "add $24, %rsp\n .cfi_adjust_cfa_offset -24\n" \
  "jmp *%rax\n"
#elif defined(__aarch64__)
#define DLSYM_VERSION "GLIBC_2.17"
#define DLSYM_BODY                                                                                  \
  "hint 34\n"                                                                                       \
  "stp x29, x30, [sp, -32]!\n .cfi_def_cfa_offset 32\n .cfi_offset 29, -32\n .cfi_offset 30, -24\n" \
  "stp x0, x1, [sp, 16]\n"                                                                          \
  "bl torchleak_before_lookup\n"                                                                    \
  "mov x16, x0\n"                                                                                   \
  "ldp x0, x1, [sp, 16]\n"                                                                          \
  "ldp x29, x30, [sp], 32\n .cfi_restore 29\n .cfi_restore 30\n .cfi_def_cfa_offset 0\n"            \
  "br x16\n"
#endif

#ifdef DLSYM_BODY
asm(".pushsection .text\n .p2align 4\n .globl dlsym\n .type dlsym, %function\n"
    "dlsym:\n .cfi_startproc\n" DLSYM_BODY ".cfi_endproc\n .size dlsym, . - dlsym\n .popsection\n");

namespace torchleak::probe {
namespace {

using Lookup = void* (*)(void*, const char*);

std::atomic<Lookup> next_lookup = nullptr;

// Not strncmp: a sanitizer replaces that, and calls dlsym to find the real one.
bool starts_with(const char* text, const char* prefix) {
  while (*prefix != '\0' && *text == *prefix) ++text, ++prefix;
  return *prefix == '\0';
}

}  // namespace

// Gives the dlsym that comes after this one, which may be another tool's.
extern "C" [[gnu::used]] Lookup torchleak_before_lookup(void*, const char* name) {
  if (next_lookup == nullptr) {
    const auto of_libc = reinterpret_cast<Lookup>(dlvsym(RTLD_NEXT, "dlsym", DLSYM_VERSION));
    next_lookup = reinterpret_cast<Lookup>(of_libc(RTLD_NEXT, "dlsym"));
  }
  if (starts_with(name, "cuptiSubscribe") || starts_with(name, "cuptiActivityRegister") ||
      starts_with(name, "cuptiActivityEnable"))
    recall_cupti();
  return next_lookup;
}

}  // namespace torchleak::probe
#endif
